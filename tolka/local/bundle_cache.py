"""The user's cache of bundles, so that a checkpoint is exported once.

    CACHE/NAME-HASH/                              one model, as the user names it
        revision                                  the commit that a Hugging Face id stood for when first used
        REVISION-DEVICE-PRECISION-EXPORTER/       a bundle

Finding a bundle here needs no network, torch or huggingface_hub.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from tolka.local.export_process import ExportJob
from tolka.service.engine.bundle import Bundle
from tolka.service.errors import SetupError
from tolka.service.manifest import Device, Precision, read_manifest
from tolka.service.user_cache import cache_root

_PACKAGE = Path(__file__).parents[1]
_EXPORTER_FOLDERS = ("export", "model")
_EXPORTER_FILES = (
    "service/manifest.py",
    "service/tokenizer.py",
    "service/languages.py",
    "service/engine/conventions.py",
)


def cached_bundle(model: str, device: Device, precision: Precision, report: Callable[[str], None]) -> Path:
    entry = _Entry(model, device, precision)
    try:
        return entry.find() or entry.make(report)
    except OSError as error:
        raise SetupError(
            f"Cannot keep a bundle in {cache_root()}: {error.strerror}. "
            "Set TOLKA_CACHE_DIR to a writable folder, or give a bundle made by `tolka export`."
        ) from error


class _Entry:
    def __init__(self, model: str, device: Device, precision: Precision) -> None:
        self._model, self._device, self._precision = model, device, precision
        self._checkpoint = Path(model).resolve() if Path(model).is_dir() else None
        name = re.sub(r"[^\w.-]+", "--", self._checkpoint.name if self._checkpoint else model)[:80]
        self._folder = cache_root() / f"{name}-{_digest([os.fsencode(self._checkpoint or model)])}"
        self._revision_file = self._folder / "revision"
        self._exporter = _exporter_digest()

    def find(self) -> Path | None:
        revision = self._known_revision()
        return self._bundle(revision) if revision and _is_whole(self._bundle(revision)) else None

    def make(self, report: Callable[[str], None]) -> Path:
        from filelock import FileLock, Timeout

        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._folder / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            report(f"Waiting for another process that is exporting {self._model}")
            lock.acquire()
        try:
            return self.find() or self._export(report)
        finally:
            lock.release()

    def _export(self, report: Callable[[str], None]) -> Path:
        # Read first: a checkpoint that changes during the export must not pass for the one exported.
        revision = self._known_revision()
        incoming = self._folder / "incoming"
        shutil.rmtree(incoming, ignore_errors=True)
        pinned = None if self._checkpoint else revision
        ExportJob(self._model, str(incoming), self._device, self._precision, pinned).run_apart(report)
        if revision is None:
            revision = read_manifest(incoming).origin.revision or "main"
            self._revision_file.write_text(revision)
        bundle = self._bundle(revision)
        shutil.rmtree(bundle, ignore_errors=True)
        return incoming.rename(bundle)

    def _known_revision(self) -> str | None:
        if self._checkpoint:
            files = {file.name: file.stat() for file in sorted(self._checkpoint.glob("[!.]*")) if file.is_file()}
            return _digest(os.fsencode(f"{name} {stat.st_size} {stat.st_mtime_ns}") for name, stat in files.items())
        return (self._revision_file.read_text().strip() or None) if self._revision_file.exists() else None

    def _bundle(self, revision: str) -> Path:
        return self._folder / f"{revision[:12]}-{self._device}-{self._precision}-{self._exporter}"


def _is_whole(bundle: Path) -> bool:
    """A damaged bundle, or what a cache cleaner has left of one, is exported again."""
    try:
        return bool(Bundle.open(bundle))
    except SetupError:
        return False


def _exporter_digest() -> str:
    sources = [file for folder in _EXPORTER_FOLDERS for file in sorted((_PACKAGE / folder).rglob("*.py"))]
    return _digest(file.read_bytes() for file in [*sources, *(_PACKAGE / name for name in _EXPORTER_FILES)])


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]
