"""Brings the workers' results to an event loop.

`asyncio.wrap_future` would wake the loop once for each, and takes fifteen more objects for the collector to walk.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Mailbox:
    """For use on one event loop."""

    def __init__(self) -> None:
        self._posted: deque[tuple[asyncio.Future[Any], object]] = deque()
        self._is_called = False

    def post(self, future: asyncio.Future[T], outcome: T | BaseException) -> None:
        """From any thread."""
        if not future.cancelled():
            self._posted.append((future, outcome))
            if not self._is_called:
                self._is_called = True
                with suppress(RuntimeError):  # the loop has closed
                    future.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._is_called = False
        while self._posted:
            future, outcome = self._posted.popleft()
            if future.done():
                continue
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)


class Letter(Generic[T]):
    """A result that a worker sets, and that the running loop awaits as `future`."""

    __slots__ = ("_mailbox", "cancelled", "future")

    def __init__(self, mailbox: Mailbox) -> None:
        self.future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._mailbox, self.cancelled = mailbox, self.future.cancelled

    def set_result(self, outcome: T | BaseException) -> None:
        self._mailbox.post(self.future, outcome)

    set_exception = set_result
