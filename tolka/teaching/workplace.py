"""A hidden folder beside a run's result. It holds the last save, and outlasts a run that is cut short."""

import pickle
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import torch
from filelock import FileLock, Timeout

from tolka.export.staging import flush
from tolka.service.errors import InvalidRequestError, SetupError


class Workplace:
    def __init__(self, result: Path) -> None:
        self._result = result.resolve()
        self._folder = self._result.with_name(f".{self._result.name}.training")
        self._save, self._lock = self._folder / "state.pt", FileLock(self._folder / "lock", timeout=0)

    def __enter__(self) -> Self:
        if self._result.exists() and (not self._result.is_dir() or any(self._result.iterdir())):
            raise InvalidRequestError(f"{self._result} is there already. Name a new or empty folder.")
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise SetupError(f"Another run is writing {self._result}. Wait for it, or name another folder.") from None
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._lock.release()
        if not failure or not self._save.exists():
            shutil.rmtree(self._folder, ignore_errors=True)

    def saved(self, job: str) -> dict[str, Any] | None:
        """Another job's work is never thrown away unasked."""
        if not self._save.exists():
            return None
        try:
            stored: dict[str, dict[str, Any]] = torch.load(self._save, "cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError):
            raise SetupError(f"{self._save} is damaged. Delete it to start anew.") from None
        if job not in stored:
            raise InvalidRequestError(
                f"A run with another model, corpus or flags was cut short. Repeat it, or delete {self._folder}."
            )
        return stored[job]

    def save(self, job: str, state: dict[str, Any]) -> None:
        partial = self._save.with_suffix(".partial")
        with partial.open("wb") as file:
            torch.save({job: state}, file)
        flush(partial)
        partial.replace(self._save)

    def publish(self, write: Callable[[Path], None]) -> None:
        """The result appears whole, or not at all."""
        write(partial := self._folder / "result")
        flush(*partial.iterdir())
        partial.replace(self._result)
