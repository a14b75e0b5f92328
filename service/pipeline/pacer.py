"""Keeps the event loop's turns short, however many sentences come back at once."""

import asyncio
import time

_TURN_SECONDS = 0.004  # a health check takes about five turns


class Pacer:
    """For use on one event loop. A cache hit, or a search that thousands share, would have all checked in one turn."""

    def __init__(self) -> None:
        self._turn_began: float | None = None
        self._turnstile = asyncio.Lock()

    def is_turn_spent(self) -> bool:
        if self._turn_began is None:
            self._turn_began = time.monotonic()
            asyncio.get_running_loop().call_soon(self._end_turn)
        return time.monotonic() - self._turn_began > _TURN_SECONDS

    async def wait_for_own_turn(self) -> None:
        async with self._turnstile:
            await asyncio.sleep(0)

    def _end_turn(self) -> None:
        self._turn_began = None
