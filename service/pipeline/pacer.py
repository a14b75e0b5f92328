"""Keeps the event loop's turns short, however many sentences come back at once."""

import asyncio
import time
from collections import deque

_TURN_SECONDS = 0.004  # a health check takes about five turns
_WOKEN_PER_TURN = 24  # about as many as a turn has time for


class Pacer:
    """For use on one event loop. A cache hit, or a search that thousands share, would have all checked in one turn."""

    def __init__(self) -> None:
        self._turn_began: float | None = None
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._too_late = 0  # of those woken for this turn

    def is_turn_spent(self) -> bool:
        if self._turn_began is None:
            self._begin_turn()
            return False
        return time.monotonic() - self._turn_began > _TURN_SECONDS

    async def wait_for_a_turn(self) -> None:
        """In order of arrival."""
        loop = asyncio.get_running_loop()
        self._waiting.append(waiter := loop.create_future())
        await waiter
        while self.is_turn_spent():
            self._waiting.insert(self._too_late, waiter := loop.create_future())
            self._too_late += 1
            await waiter

    def _begin_turn(self) -> None:
        self._turn_began = time.monotonic()
        asyncio.get_running_loop().call_soon(self._end_turn)

    def _end_turn(self) -> None:
        self._turn_began, self._too_late = None, 0
        for _ in range(min(_WOKEN_PER_TURN, len(self._waiting))):
            if not (waiter := self._waiting.popleft()).cancelled():
                waiter.set_result(None)
        if self._waiting:  # those just woken may all be cancelled before they can begin one
            self._begin_turn()
