"""Keeps what is slow to make, the kernels' machine code and fused graphs, in the user's cache.

An entry is a file: a line of JSON that lists its arrays, each array at the start of a page, and a CRC-32 of it all.
"""

import hashlib
import io
import json
import mmap
import os
import sys
import time
import uuid
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolka.service.user_cache import cache_root

Arrays = dict[str, NDArray[Any]]

_PAGE_BYTES, _SIZE_BYTES, _CRC_BYTES, _CHUNK_BYTES = 4096, 8, 4, 1 << 20
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_MAKER, _START = "tolka.service.engine.cpu.maker", b"an entry follows\n"


class UnfusedError(Exception):
    """A bundle cannot run fused here. Its text is the cause, as a clause."""


class Entry(NamedTuple):
    arrays: Arrays
    mapping: mmap.mmap | None  # None: there was nowhere to keep it, so it is in this process's memory

    def let_go(self) -> None:
        """Stop holding the file's pages. Those that are read again come back."""
        if self.mapping and hasattr(mmap, "MADV_DONTNEED"):
            self.mapping.madvise(mmap.MADV_DONTNEED)


def fetch(name: str, key: object, job: Sequence[str]) -> Entry:
    """`job` is the maker's arguments, and `key` all that its result depends on beside our code."""
    digest = hashlib.sha256(f"{key} {_code_digest()}".encode()).hexdigest()[:24]
    path = cache_root() / "compiled" / f"{name}-{digest}"
    with suppress(OSError):
        return _open(path)
    made = _make(job)
    with suppress(OSError):  # a cache that is read-only or full
        _store(path, made)
        return _open(path)
    return Entry(_arrays(made), None)


def send(arrays: Arrays, pipe: IO[bytes]) -> None:
    """The maker's end: an entry, after its size."""
    listing = json.dumps({name: [array.dtype.name, array.shape] for name, array in arrays.items()})
    parts = [np.frombuffer(f"{listing}\n".encode(), np.uint8), *arrays.values()]
    pipe.write(_START)
    pipe.write((sum(part.nbytes + -part.nbytes % _PAGE_BYTES for part in parts) + _CRC_BYTES).to_bytes(_SIZE_BYTES))
    crc32 = 0
    for part in parts:
        for data in (part.tobytes(), bytes(-part.nbytes % _PAGE_BYTES)):
            crc32 = zlib.crc32(data, crc32)
            pipe.write(data)
    pipe.write(crc32.to_bytes(_CRC_BYTES))


def _arrays(memory: mmap.mmap) -> Arrays:
    arrays: Arrays = {}
    end = memory.find(b"\n", 0) + 1
    for name, (dtype, shape) in json.loads(memory[:end]).items():
        start = end + -end % _PAGE_BYTES
        arrays[name] = np.ndarray(shape, dtype, memory, start)
        end = start + arrays[name].nbytes
    return arrays


def _is_whole(file: IO[bytes] | mmap.mmap, size: int) -> bool:
    """Every byte is checked, since damage would crash the process or give wrong words."""
    crc32, left = 0, size - _CRC_BYTES
    while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
        crc32, left = zlib.crc32(chunk, crc32), left - len(chunk)
    return size > _CRC_BYTES and file.read() == crc32.to_bytes(_CRC_BYTES)


def _open(path: Path) -> Entry:
    with path.open("rb") as file:
        if not _is_whole(file, os.fstat(file.fileno()).st_size):
            raise OSError(f"{path} is damaged")
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(OSError):
        os.utime(path)
    return Entry(_arrays(mapping), mapping)


def _store(path: Path, content: mmap.mmap) -> None:
    """Processes that race each write a whole file of their own, and the last to finish names it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.iterdir():
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - _KEPT_UNUSED_SECONDS:
                other.unlink()
    incoming = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        incoming.write_bytes(content)
        incoming.replace(path)
    finally:
        incoming.unlink(missing_ok=True)


def _make(job: Sequence[str]) -> mmap.mmap:
    """Through a pipe, since there may be no folder to write to."""
    # It must import just what this process would, and nothing more from the working directory.
    command, variables = [sys.executable, "-P", "-m", _MAKER, *job], {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with (
        ThreadPoolExecutor(1) as beside,
        Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=os.environ | variables) as child,
    ):
        assert isinstance(child.stdout, io.BufferedReader) and child.stderr
        complaints = beside.submit(child.stderr.read)
        try:
            any(line.endswith(_START) for line in child.stdout)  # Python's own start may have printed something
            content = mmap.mmap(-1, int.from_bytes(child.stdout.read(_SIZE_BYTES)) or 1, access=mmap.ACCESS_COPY)
            child.stdout.readinto(content)
        except BaseException:
            child.kill()
            raise
        last_line = complaints.result().decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    if not _is_whole(content, len(content)):
        raise UnfusedError(f"making its {job[0]} failed ({last_line or 'perhaps for want of memory'})")
    return content


@cache
def _code_digest() -> str:
    here = Path(__file__).parent
    sources = [path.read_bytes() for path in (*sorted(here.rglob("*.py")), here.parent / "conventions.py")]
    return hashlib.sha256(b"\0".join([*sources, version("numba").encode(), version("llvmlite").encode()])).hexdigest()
