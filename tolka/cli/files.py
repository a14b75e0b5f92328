"""The command line's files: which to translate, how to read them and where their translations go."""

import os
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tolka.service.errors import InvalidRequestError, SetupError
from tolka.service.text.formats import Format

_BY_EXTENSION = {extension: each for each in Format for extension in each.extensions}
_OPEN_FILE_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


@dataclass(frozen=True)
class FileJob:
    text: str
    pack: Callable[[str], bytes]  # makes a file of its translation
    format: Format
    source: Path | None = None
    destination: Path | None = None  # None: standard output


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {path}: {error.strerror}. Check its path and permissions.") from error


def read_jobs(
    path: Path, output: Path | None, output_is_folder: bool, format: Format | None
) -> tuple[list[FileJob], int]:
    """The jobs for a file or a folder, and how many of the folder's files are in no known format.

    All are read first, so that a bad one stops the run before any work.
    """
    if path.is_dir():
        moves, skipped = _folder_moves(path, output)
    else:
        moves, skipped = {path: output / path.name if output and (output_is_folder or output.is_dir()) else output}, 0
    formats = {source: format or _BY_EXTENSION.get(source.suffix.lower(), Format.TEXT) for source in moves}
    return [FileJob(*each.unpack(read_bytes(at), at), each, at, moves[at]) for at, each in formats.items()], skipped


def check_destinations(inputs: list[os.stat_result], jobs: list[FileJob]) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
    protected = {(stat.st_dev, stat.st_ino) for stat in inputs}  # links and other spellings lead to the same file
    for destination in filter(None, (job.destination for job in jobs)):
        target = _real(destination)
        folder = next((parent for parent in target.parents if parent.exists()), target)
        has_room = folder.is_dir() and os.access(folder, os.W_OK) and not target.is_symlink()  # or links form a loop
        if destination.is_dir() or not (has_room or _is_special(destination)):
            raise SetupError(f"Cannot write a file at {destination}. Give another --output.")
        if destination.is_file() and ((stat := destination.stat()).st_dev, stat.st_ino) in protected:
            raise InvalidRequestError(f"The output {destination} would overwrite an input. Give another --output.")


def write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    try:
        if _is_special(path):
            with path.open("ab") as stream:
                stream.write(content)
            return
        target = _real(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".tolka-{secrets.token_hex(4)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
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


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _folder_moves(folder: Path, output: Path | None) -> tuple[dict[Path, Path | None], int]:
    if output is None or output.is_file():
        raise InvalidRequestError(f"{folder} is a folder, so --output must name a folder for its translations.")
    if _real(output) == folder.resolve():
        raise InvalidRequestError(f"The output {output} would overwrite the input. Give another --output.")
    # An output folder inside the input holds an earlier run's translations.
    earlier = _real(output) if _real(output).is_relative_to(folder.resolve()) else None
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not (earlier and file.parent.resolve().is_relative_to(earlier))
    ]
    known = [file for file in files if file.suffix.lower() in _BY_EXTENSION]
    if not known:
        raise InvalidRequestError(f"{folder} has nothing to translate. Tolka reads {', '.join(_BY_EXTENSION)}.")
    return {file: output / file.relative_to(folder) for file in known}, len(files) - len(known)
