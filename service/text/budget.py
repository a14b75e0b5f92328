"""What reading one request may cost: steps of parsing, memory, and growth of the answer.

Readers charge the budget that is current, since they are reached through parsers and detectors that know of no request.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from tolka.service.errors import InvalidRequestError

T = TypeVar("T")

_FREE_STEPS = 20_000
_STEPS_PER_CHARACTER = 16
# Memory and growth are allowed as if no request were smaller, so only a large one can have too many small parts.
_SMALLEST_CHARACTERS = 1 << 20
_BYTES_PER_CHARACTER = 60
_GROWTH_PER_CHARACTER = 2

_PIECE_BYTES = 400  # a tag, a span or a token, with the copies that are made while its paragraph is split
_FREE_PIECES = 10_000
_GROWN_BYTES = 12  # for each character: in a part of the answer, in the whole, and on the wire

_STRETCH_SECONDS, _PAUSE_SECONDS = 0.01, 0.0002


class Budget:
    """For texts of so many characters. With no `bounded` size, as in process, only steps are limited.

    The answer has so many `versions`: the best, and its alternatives.
    """

    __slots__ = ("_is_cancelled", "_most_growth", "_pause_at", "_room", "_steps", "grown")

    def __init__(self, characters: float, *, bounded: bool = False, versions: int = 1) -> None:
        size = max(characters, _SMALLEST_CHARACTERS) if bounded else math.inf
        self._steps = _FREE_STEPS + _STEPS_PER_CHARACTER * characters
        self._room = _BYTES_PER_CHARACTER * size
        in_alternatives = characters * (versions - 1) if bounded else 0
        self._most_growth = (_GROWTH_PER_CHARACTER * size - in_alternatives) / versions
        self.grown = 0
        self._is_cancelled = False
        self._pause_at = time.monotonic() + _STRETCH_SECONDS

    def run(self, work: Callable[[], T]) -> T:
        token = _current.set(self)
        try:
            return work()
        finally:
            _current.reset(token)

    def renewed(self, characters: int) -> "Budget":
        """For parsing a translation: steps of its own, and the memory that is left."""
        other = Budget(characters)
        other._room = self._room
        return other

    def allow_for(self, characters: int) -> None:
        """For a stretch that is read twice."""
        self._steps += _STEPS_PER_CHARACTER * characters

    def cancel(self) -> None:
        """Stops the work at its next charge, also in a thread, which cancelling a task does not reach."""
        self._is_cancelled = True

    def give_way(self) -> None:
        """A pattern lets go of the interpreter's lock and takes it back before the event loop has woken. The loop's
        wait then starts anew, so it would never be given its turn by force."""
        self.spend(0)
        if time.monotonic() > self._pause_at:
            time.sleep(_PAUSE_SECONDS)
            self._pause_at = time.monotonic() + _STRETCH_SECONDS

    def spend(self, steps: int) -> None:
        """A step is about one look at a line."""
        self._steps -= steps
        if self._steps < 0 or self._is_cancelled:
            raise self._refusal(
                f"Reading the text takes more than {_STEPS_PER_CHARACTER} steps for each character. Look for markup "
                "that is often left open, short rows in a wide table, or many glossary terms that start alike."
            )

    def hold(self, size_bytes: int) -> None:
        """For what stays in memory until the request ends."""
        self._room -= size_bytes
        if self._room < 0 or self._is_cancelled:
            raise self._refusal("The request has too many sentences, cells and tags for its size. Send it in parts.")

    def fit(self, pieces: int) -> None:
        """For the pieces of one paragraph, which are let go once it is split."""
        if (pieces > _FREE_PIECES and pieces * _PIECE_BYTES > self._room) or self._is_cancelled:
            raise self._refusal(
                "A paragraph has too many tags, marks or protected spans, or a text too many lines. Break it up."
            )

    def fitting(self, pieces: Iterable[T]) -> Iterator[T]:
        for count, piece in enumerate(pieces):
            self.fit(count)
            yield piece

    def grow(self, characters: int) -> None:
        """For what the request itself makes its answer longer by."""
        self.grown += characters
        if self.grown > self._most_growth:
            raise self._refusal(
                "The answer would be too large: alternatives and glossary terms add over "
                f"{_GROWTH_PER_CHARACTER} MiB for each MiB of text. Send it in parts."
            )
        self.hold(_GROWN_BYTES * characters)

    def _refusal(self, message: str) -> BaseException:
        return asyncio.CancelledError() if self._is_cancelled else InvalidRequestError(message)


_current = ContextVar("budget", default=Budget(math.inf))  # noqa: B039 (nothing can be taken from an endless one)
current_budget = _current.get
