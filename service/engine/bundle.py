"""A bundle folder, checked against its manifest."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tolka.service.manifest import FileDigest, Manifest, damaged, read_manifest

_CHUNK_BYTES = 1 << 20


def digest(path: Path) -> FileDigest:
    crc32 = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc32 = zlib.crc32(chunk, crc32)
        return FileDigest(size_bytes=file.tell(), crc32=crc32)


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Every byte is checked, since damaged weights would load and give wrong words."""
        manifest = read_manifest(folder)
        for name, expected in manifest.files.items():
            try:
                if digest(folder / name) != expected:
                    raise damaged(folder, f"{name} has changed since export")
            except OSError as error:
                raise damaged(folder, f"{name}: {error.strerror}") from error
        return cls(folder, manifest)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()

    def graph(self, name: str) -> Path:
        return self.folder / f"{name}.onnx"

    @cached_property
    def bytes_per_position(self) -> int:
        """KV memory for one source or target token of one row."""
        shape = self.manifest.shape
        return 2 * shape.decoder_layers * shape.heads * shape.head_dim * np.dtype(shape.cache_type).itemsize
