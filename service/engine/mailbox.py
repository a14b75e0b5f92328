"""Brings the workers' results to an event loop. `asyncio.wrap_future` would wake the loop once for each."""

import asyncio
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

T = TypeVar("T")


class Mailbox:
    """For use on one event loop."""

    def __init__(self) -> None:
        self._done: deque[asyncio.Future[None]] = deque()
        self._is_called = False

    async def result(self, future: Future[T]) -> T:
        """Cancelling this cancels the future."""
        waiter = asyncio.get_running_loop().create_future()
        future.add_done_callback(partial(self._post, waiter))
        try:
            await waiter
        except asyncio.CancelledError:
            future.cancel()
            raise
        return future.result()

    def _post(self, waiter: asyncio.Future[None], _: object) -> None:
        if not waiter.cancelled():
            self._done.append(waiter)
            if not self._is_called:
                self._is_called = True
                with suppress(RuntimeError):  # the loop has closed
                    waiter.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._is_called = False
        while self._done:
            if not (waiter := self._done.popleft()).cancelled():
                waiter.set_result(None)
