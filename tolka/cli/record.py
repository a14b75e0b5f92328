"""What a folder's last run wrote, so that the next one can tell a changed source from a correction made by hand."""

import hashlib
import json
from enum import Enum, auto
from pathlib import Path

from tolka.cli.files import read_bytes, write_whole
from tolka.service.errors import SetupError

RECORD_FILE = ".tolka.json"
FORMAT_VERSION = 1


class State(Enum):
    TO_WRITE = auto()
    CURRENT = auto()  # or corrected, with its source unchanged
    OUTDATED_CORRECTION = auto()
    UNKNOWN = auto()  # it is there, and Tolka has no record of writing it


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Record:
    """For each file: digests of its source, of the settings, and of what was written."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / RECORD_FILE
        try:
            stored = json.loads(self._path.read_bytes()) if self._path.exists() else None
            version = stored["format_version"] if stored else FORMAT_VERSION
            files = stored["files"] if stored and version == FORMAT_VERSION else {}
            self._files: dict[str, dict[str, str]] = {name: dict(entry) for name, entry in files.items()}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise SetupError(
                f"{self._path} is damaged. Restore it, or delete it and the files to translate anew."
            ) from None
        if version != FORMAT_VERSION:
            raise SetupError(f"{self._path} was written by a newer Tolka. Upgrade this one.")

    def state(self, name: str, source: str, settings: str) -> State:
        if not (self._folder / name).exists():
            return State.TO_WRITE
        entry, output = self._files.get(name), digest(read_bytes(self._folder / name))
        if not entry:
            self._files[name] = {"source": source}
            return State.CURRENT if output == source and not settings else State.UNKNOWN
        if entry.get("output") == output:
            return (
                State.CURRENT if (entry.get("source"), entry.get("settings")) == (source, settings) else State.TO_WRITE
            )
        # Once told of a change, whoever corrects the file again has taken that change in.
        if entry.get("source") == source or entry.setdefault("reported", output) != output:
            entry["source"] = source
            entry.pop("reported", None)
            return State.CURRENT
        return State.OUTDATED_CORRECTION

    def note(self, name: str, source: str, settings: str, output: bytes) -> None:
        self._files[name] = {"source": source, "settings": settings, "output": digest(output)}

    def save(self) -> None:
        stored = {"format_version": FORMAT_VERSION, "files": self._files}
        write_whole(self._path, json.dumps(stored, indent=1, sort_keys=True).encode())
