"""The user's cache of bundles, so that a checkpoint is exported once.

    CACHE/NAME-HASH/                              one model, as the user names it
        revision                                  the commit that a Hugging Face id stood for when first used
        REVISION-DEVICE-PRECISION-EXPORTER/       a bundle

Finding a bundle here needs no network, torch or huggingface_hub.
"""

import errno
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from tolka.local.export_process import ExportJob
from tolka.service.engine.bundle import Bundle
from tolka.service.errors import SetupError
from tolka.service.manifest import Device, Manifest, Precision, read_manifest
from tolka.service.user_cache import cache_root

_PACKAGE = Path(__file__).parents[1]
_EXPORTER_FOLDERS = ("export", "model")
_EXPORTER_FILES = (
    "service/manifest.py",
    "service/tokenizer.py",
    "service/languages.py",
    "service/engine/conventions.py",
)


def cached_bundle(
    model: str,
    device: Device,
    precision: Precision,
    report: Callable[[str], None],
    languages: dict[str, Any] | None = None,
) -> Path:
    """`languages` stands in for the checkpoint's `languages.json`."""
    entry = _Entry(model, languages)
    try:
        return entry.find(device, precision) or entry.make(device, precision, report)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"The disk is full, so {cache_root()} cannot take a bundle. "
                "Free some space, or set TOLKA_CACHE_DIR to another disk."
            ) from error
        raise SetupError(
            f"Cannot keep a bundle in {cache_root()}: {error.strerror}. "
            "Set TOLKA_CACHE_DIR to a writable folder, or give a bundle made by `tolka export`."
        ) from error


def cached_manifest(model: str, languages: dict[str, Any] | None = None) -> Manifest | None:
    """That of a bundle for any device and precision, if the cache has one."""
    with suppress(OSError):
        for bundle in _Entry(model, languages).bundles():
            with suppress(SetupError):
                return read_manifest(bundle)
    return None


class _Entry:
    def __init__(self, model: str, languages: dict[str, Any] | None) -> None:
        self._model, self._languages = model, languages
        self._checkpoint = Path(model).resolve() if Path(model).is_dir() else None
        name = re.sub(r"[^\w.-]+", "--", self._checkpoint.name if self._checkpoint else model)[:80]
        self._folder = cache_root() / f"{name}-{_digest([os.fsencode(self._checkpoint or model)])}"
        self._revision_file = self._folder / "revision"

    def bundles(self) -> Iterable[Path]:
        revision = self._known_revision()
        return self._folder.glob(self._bundle(revision, "*", "*").name) if revision else ()

    def find(self, device: Device, precision: Precision) -> Path | None:
        revision = self._known_revision()
        return bundle if revision and _is_whole(bundle := self._bundle(revision, device, precision)) else None

    def make(self, device: Device, precision: Precision, report: Callable[[str], None]) -> Path:
        from filelock import FileLock, Timeout

        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._folder / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            report(f"Waiting for another process that is exporting {self._model}")
            lock.acquire()
        try:
            return self.find(device, precision) or self._export(device, precision, report)
        finally:
            lock.release()

    def _export(self, device: Device, precision: Precision, report: Callable[[str], None]) -> Path:
        # Read first: a checkpoint that changes during the export must not pass for the one exported.
        revision = self._known_revision()
        incoming = self._folder / "incoming"
        shutil.rmtree(incoming, ignore_errors=True)
        pinned = None if self._checkpoint else revision
        ExportJob(self._model, str(incoming), device, precision, pinned, self._languages).run_apart(report)
        if revision is None:
            revision = read_manifest(incoming).origin.revision or "main"
            self._revision_file.write_text(revision)
        bundle = self._bundle(revision, device, precision)
        shutil.rmtree(bundle, ignore_errors=True)
        return incoming.rename(bundle)

    def _known_revision(self) -> str | None:
        if self._checkpoint:
            files = {file.name: file.stat() for file in sorted(self._checkpoint.glob("[!.]*")) if file.is_file()}
            return _digest(os.fsencode(f"{name} {stat.st_size} {stat.st_mtime_ns}") for name, stat in files.items())
        return (self._revision_file.read_text().strip() or None) if self._revision_file.exists() else None

    def _bundle(self, revision: str, device: str, precision: str) -> Path:
        return self._folder / f"{revision[:12]}-{device}-{precision}-{self._exporter}"

    @cached_property
    def _exporter(self) -> str:
        """Its code, and what it is told beside the checkpoint."""
        sources = [file for folder in _EXPORTER_FOLDERS for file in sorted((_PACKAGE / folder).rglob("*.py"))]
        code = [file.read_bytes() for file in [*sources, *(_PACKAGE / name for name in _EXPORTER_FILES)]]
        return _digest([*code, json.dumps(self._languages).encode()])


def _is_whole(bundle: Path) -> bool:
    """A damaged bundle, or what a cache cleaner has left of one, is exported again."""
    try:
        return bool(Bundle.open(bundle))
    except SetupError:
        return False


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]
