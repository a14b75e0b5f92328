"""The command line's files: reading them, and writing their translations safely."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from tolka.service.errors import InvalidRequestError, SetupError

_OPEN_FILE_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {path}: {error.strerror}. Check its path and permissions.") from error


def check_destinations(inputs: list[os.stat_result], destinations: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
    protected = {(stat.st_dev, stat.st_ino) for stat in inputs}  # links and other spellings lead to the same file
    for destination in destinations:
        target = real(destination)
        folder = next((parent for parent in target.parents if parent.exists()), target)
        has_room = folder.is_dir() and os.access(folder, os.W_OK) and not target.is_symlink()  # or links form a loop
        if destination.is_dir() or not (has_room or _is_special(destination)):
            raise SetupError(f"Cannot write a file at {destination}. Give another --output.")
        if destination.is_file() and ((stat := destination.stat()).st_dev, stat.st_ino) in protected:
            raise InvalidRequestError(f"The output {destination} would overwrite an input. Give another --output.")


def write_whole(path: Path, content: bytes, like: Path | None = None) -> None:
    """A reader sees the old file or the new one, never a part. A new file gets the permissions of `like`."""
    try:
        if _is_special(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = real(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".tolka-{secrets.token_hex(4)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                elif like:
                    partial.chmod(like.stat().st_mode & 0o777 | 0o200)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Give another --output.") from error


def _is_special(path: Path) -> bool:
    """A pipe, a device or a name for an open file such as /dev/stdout, which must not be swapped for a new file."""
    return path.exists() and (not path.is_file() or str(path.parent) in _OPEN_FILE_FOLDERS)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))
