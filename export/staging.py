"""A folder that appears whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tolka.service.errors import SetupError
from tolka.service.manifest import MANIFEST_FILE, read_manifest


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield an empty folder, which then takes the place of `destination`. Exports to one place take turns."""
    destination = destination.resolve()
    partial, replaced, lock = (destination.parent / f".{destination.name}.{end}" for end in ("partial", "old", "lock"))
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            _refuse_to_lose_files(destination)
            for leftover in (partial, replaced):  # of an export that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            partial.mkdir()
            try:
                yield partial
                flush(*partial.iterdir())
                if destination.exists():
                    destination.rename(replaced)
                partial.rename(destination)
            finally:
                for leftover in (partial, replaced):
                    shutil.rmtree(leftover, ignore_errors=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"The disk is full, so the bundle {destination} was not written. "
                "Free some space, or choose another disk; TOLKA_CACHE_DIR moves the cache."
            ) from error
        raise SetupError(f"Cannot write the bundle {destination}: {error.strerror}. Choose another folder.") from error


def flush(*paths: Path) -> None:
    """To the disk, so that no crash can leave one named but empty."""
    for path in paths:
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _refuse_to_lose_files(destination: Path) -> None:
    present = {path.name for path in destination.iterdir()} if destination.exists() else set()
    if MANIFEST_FILE in present:
        try:
            present -= {MANIFEST_FILE, *read_manifest(destination).files}
        except SetupError as error:
            raise SetupError(f"{destination} holds a bundle that this Tolka cannot read. Delete it first.") from error
    if present:
        raise SetupError(f"{destination} holds other files than a bundle's. Choose a new or empty folder.")
