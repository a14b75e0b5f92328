"""A checkpoint's files, from a folder or from the Hugging Face hub. A hub file is downloaded when first asked for."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tolka.model import hub
from tolka.service.errors import NotFoundError, SetupError, TolkaError

CONFIG_FILE = "config.json"
CARD_FILE = "README.md"

Json = dict[str, Any]

_HUB_ID = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")


@dataclass(frozen=True)
class Files:
    name: str
    folder: Path
    revision: str | None = None
    on_hub: frozenset[str] = frozenset()
    report: Callable[[str], None] = lambda line: None
    unlisted: TolkaError | None = None  # why the hub's files are unknown, which then explains any that is missing

    def find(self, file: str) -> Path | None:
        path = self.folder / file
        if path.is_file():
            return path
        return hub.download(self.name, file, self.revision, self.report) if file in self.on_hub else None

    def require(self, file: str) -> Path:
        if path := self.find(file):
            return path
        raise self.unlisted or self.damaged(f"it has no {file}")

    def json(self, file: str) -> Json:
        """The file's object, which is empty if there is no such file."""
        path = self.find(file)
        try:
            fields = json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise self.damaged(f"{file} is not valid JSON") from error
        if not isinstance(fields, dict):
            raise self.damaged(f"{file} does not hold a JSON object")
        return fields

    def card(self) -> str:
        path = self.find(CARD_FILE)
        return path.read_text(encoding="utf-8", errors="replace") if path else ""

    def damaged(self, cause: str) -> SetupError:
        return SetupError(f"The checkpoint {self.name} cannot be loaded: {cause}. Download or save it again.")

    def unsupported(self, feature: str) -> SetupError:
        return SetupError(
            f"The checkpoint {self.name} has {feature}, which Tolka does not run. "
            "Choose a T5, Marian (Opus-MT), M2M-100 or NLLB model that docs/models.md lists as supported."
        )


def locate(
    name_or_folder: str, revision: str | None = None, report: Callable[[str], None] = lambda line: None
) -> Files:
    folder = Path(name_or_folder).expanduser()
    if name_or_folder and folder.is_dir():
        if not (folder / CONFIG_FILE).is_file():
            raise NotFoundError(f"The folder {folder} holds no model: it has no {CONFIG_FILE}. Name one that does.")
        return Files(folder.resolve().name, folder)
    if not _HUB_ID.fullmatch(name_or_folder):
        raise hub.unknown(name_or_folder)
    snapshot = hub.download(name_or_folder, CONFIG_FILE, revision, report).parent
    try:
        return Files(name_or_folder, snapshot, snapshot.name, hub.listing(name_or_folder, snapshot.name), report)
    except TolkaError as error:
        # Another library may have put all that is needed in the cache.
        if not any(file.suffix in (".safetensors", ".bin") for file in snapshot.iterdir()):
            raise
        return Files(name_or_folder, snapshot, snapshot.name, unlisted=error)
