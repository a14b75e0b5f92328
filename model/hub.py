"""The Hugging Face hub: downloads with their progress, and each way to fail as one line."""

import errno
import io
import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError
from tqdm import tqdm

from tolka.service.errors import NotFoundError, SetupError, TolkaError

_LARGE_BYTES = 10_000_000  # a smaller file is there before its progress could be read
_PROGRESS_SECONDS = 3


def download(name: str, file: str, revision: str | None, report: Callable[[str], None]) -> Path:
    """With no network, the file comes from the hub's cache."""

    class Progress(tqdm):  # type: ignore[type-arg]
        """Lines in place of a bar, since they may go to a server's log."""

        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            small = (total or 0) < _LARGE_BYTES
            super().__init__(
                total=total, initial=initial, disable=small, mininterval=_PROGRESS_SECONDS, file=io.StringIO()
            )

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            report(f"Downloading {file}: {self.n / 1e6:.0f} of {(self.total or 0) / 1e6:.0f} MB")

        def update_transfer(self, _: int) -> None:
            """Without this, the hub's Xet transport opens a second bar."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None: ...

    with _explained(name, f"sending {file}"):
        return Path(hub.hf_hub_download(name, file, revision=revision, tqdm_class=Progress))


def listing(name: str, commit: str) -> frozenset[str]:
    """A commit's files. They are remembered, to tell one that is not downloaded from one that does not exist."""
    record = Path(hub.constants.HF_ASSETS_CACHE, "tolka", f"{commit}.json")
    with suppress(OSError, ValueError):
        return frozenset(json.loads(record.read_bytes()))
    with _explained(name, "listing the files", exists=True):
        files = hub.list_repo_files(name, revision=commit)
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(files))
    return frozenset(files)


def unknown(name: str) -> NotFoundError:
    return NotFoundError(
        f"There is no model {name!r}: it is not a folder, and the Hugging Face hub does not offer it. "
        "Check the spelling and the revision; a private model needs HF_TOKEN."
    )


@contextmanager
def _explained(name: str, doing: str, exists: bool = False) -> Iterator[None]:
    verbosity = hub.logging.get_verbosity()
    hub.logging.set_verbosity(max(verbosity, logging.ERROR))  # it logs each retry
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Not enough free disk space")
            yield
    except Exception as error:  # the hub passes on its HTTP library's errors, which share no base with its own
        raise _explanation(error, name, doing, exists) from error
    finally:
        hub.logging.set_verbosity(verbosity)


def _explanation(error: Exception, name: str, doing: str, exists: bool) -> TolkaError:
    responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
    status = next((response.status_code for response in responses if response is not None), None)
    if isinstance(error, GatedRepoError):
        return SetupError(f"The model {name} is gated. Accept its terms on Hugging Face and set HF_TOKEN.")
    # To a caller with no token, the hub answers 401 for a model that does not exist.
    if isinstance(error, HFValidationError) or (status in (401, 404) and not exists):
        return unknown(name)
    if status in (401, 403):
        return SetupError(
            f"The Hugging Face hub refuses access to {name} (HTTP {status}). "
            "Check HF_TOKEN, HF_ENDPOINT and any proxy, or name a folder that holds the model."
        )
    if status or isinstance(error, json.JSONDecodeError):
        answer = f"HTTP {status}" if status else "its answer is not JSON"
        return SetupError(f"The Hugging Face hub failed while {doing} of {name} ({answer}). Try again later.")
    # The Xet transport's errors have the system's words, but no number.
    if any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT)):
        return SetupError(
            f"The disk is full, so {name} could not be downloaded. Free some space, or set HF_HOME to another disk."
        )
    if isinstance(error, OSError) and error.strerror and not isinstance(error, LocalEntryNotFoundError):
        return SetupError(
            f"The model {name} could not be downloaded: {error.strerror}. Check the disk that HF_HOME is on."
        )
    return SetupError(
        f"The model {name} is not in the cache, and the Hugging Face hub is out of reach. "
        "Check the network and HF_HUB_OFFLINE, or name a folder that holds the model."
    )
