"""Runs Python's collector of cycles by the clock, so that its pauses stay short.

Left alone, it counts objects made less objects freed. A steady stream of sentences keeps that near zero, until all
that are in flight are walked at once, with the event loop stopped for a tenth of a second.
"""

import asyncio
import gc
from collections.abc import Callable
from itertools import count

_TICK_SECONDS = 0.1
_NEVER = 1 << 30
_IDLE_TICKS, _BUSY_TICKS = 100, 3000  # between two walks of everything


async def collect_steadily(is_idle: Callable[[], bool]) -> None:
    gc.freeze()  # all that exists now stays, and walking it would lengthen every full collection
    gc.set_threshold(100_000, _NEVER, _NEVER)  # by itself it walks only the young, if a thread makes very many
    for tick in count(1):
        await asyncio.sleep(_TICK_SECONDS)
        gc.collect(1 if tick % (_IDLE_TICKS if is_idle() else _BUSY_TICKS) else 2)
