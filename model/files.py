"""A checkpoint's files, from a folder or from the Hugging Face hub. A hub file is downloaded when first asked for."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError

from tolka.service.errors import NotFoundError, SetupError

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

    def find(self, file: str) -> Path | None:
        path = self.folder / file
        if path.is_file():
            return path
        if file not in self.on_hub:
            return None
        with _hub_errors(self.name):
            return Path(hub.hf_hub_download(self.name, file, revision=self.revision))

    def require(self, file: str) -> Path:
        if path := self.find(file):
            return path
        raise self.damaged(f"it has no {file}")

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


def locate(name_or_folder: str, revision: str | None = None) -> Files:
    folder = Path(name_or_folder).expanduser()
    if name_or_folder and folder.is_dir():
        if not (folder / CONFIG_FILE).is_file():
            raise NotFoundError(f"The folder {folder} holds no model: it has no {CONFIG_FILE}. Name one that does.")
        return Files(folder.resolve().name, folder)
    if not _HUB_ID.fullmatch(name_or_folder):
        raise _unknown(name_or_folder)
    with _hub_errors(name_or_folder):
        config = hub.hf_hub_download(name_or_folder, CONFIG_FILE, revision=revision)  # with no network, from its cache
    snapshot = Path(config).parent
    return Files(name_or_folder, snapshot, snapshot.name, _listing(name_or_folder, snapshot.name))


def _listing(name: str, commit: str) -> frozenset[str]:
    """A commit's files. They are remembered, to tell one that is not downloaded from one that does not exist."""
    record = Path(hub.constants.HF_ASSETS_CACHE, "tolka", f"{commit}.json")
    with suppress(OSError, ValueError):
        return frozenset(json.loads(record.read_bytes()))
    try:
        files = hub.list_repo_files(name, revision=commit)
    except Exception:  # out of reach; another library may have put all that is needed in the cache
        return frozenset()
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(files))
    return frozenset(files)


def _unknown(name: str) -> NotFoundError:
    return NotFoundError(
        f"There is no model {name!r}: it is not a folder, and the Hugging Face hub does not offer it. "
        "Check the spelling and the revision; a private model needs HF_TOKEN."
    )


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError as error:
        raise SetupError(f"The model {name} is gated. Accept its terms on Hugging Face and set HF_TOKEN.") from error
    except Exception as error:  # the hub passes on its HTTP library's errors, which share no base with its own
        responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        if isinstance(error, HFValidationError) or any(
            getattr(response, "status_code", None) in (401, 403, 404) for response in responses
        ):
            raise _unknown(name) from error
        if isinstance(error, OSError) and error.strerror and not isinstance(error, LocalEntryNotFoundError):
            raise SetupError(
                f"The model {name} could not be downloaded: {error.strerror}. Check the disk that HF_HOME is on."
            ) from error
        raise SetupError(
            f"The model {name} is not in the cache, and the Hugging Face hub is out of reach. "
            "Check the network and HF_HUB_OFFLINE, or name a folder that holds the model."
        ) from error
