"""Remembers translated sentences, and lets equal sentences in flight share one search."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tolka.service.telemetry.metrics import Metrics
from tolka.service.text.checks.attempt import Output

_ENTRY_BYTES = 400  # the key, the table's slot and the tuples, beside the strings
_OUTPUT_BYTES = 100

_Plain = tuple[Any, ...]
Search = Callable[[], Coroutine[Any, Any, Sequence[Output]]]


class Key(NamedTuple):
    sentence: str
    setting: Hashable  # whose it is, and all else that affects the result


@dataclass(slots=True)
class _Flight:
    task: asyncio.Task[Sequence[Output]]
    passengers: int = 0


class SentenceCache:
    """For use on one event loop. With no bytes to use, it does nothing."""

    def __init__(self, max_bytes: int, metrics: Metrics) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        # Least recently used first. The collector leaves plain tuples out of its walks, which stop the event loop.
        self._entries: OrderedDict[_Plain, tuple[_Plain, ...]] = OrderedDict()
        self._flights: dict[tuple[Key, bool], _Flight] = {}
        self._lookups = {result: metrics.cache_lookups.labels(result) for result in ("hit", "merged", "miss")}
        metrics.cache_bytes.set_function(lambda: self._bytes)

    def get(self, key: Key, urgent: bool, search: Search) -> Awaitable[Sequence[Output]]:
        """An urgent caller never joins a search that may still be queued behind a long text."""
        return self._shared(key, urgent, search) if self._max_bytes else search()

    async def _shared(self, key: Key, urgent: bool, search: Search) -> Sequence[Output]:
        if key in self._entries:
            self._lookups["hit"].inc()
            self._entries.move_to_end(key)
            return list(map(Output._make, self._entries[key]))
        flight = self._flights.get((key, urgent))
        self._lookups["merged" if flight else "miss"].inc()
        if not flight:
            flight = self._flights[key, urgent] = _Flight(asyncio.create_task(search()))
        flight.passengers += 1
        try:
            found = await asyncio.shield(flight.task)
        finally:
            flight.passengers -= 1
            if not flight.passengers:
                flight.task.cancel()
                del self._flights[key, urgent]
        self._remember(key, found)
        return found

    def _remember(self, key: Key, found: Sequence[Output]) -> None:
        if key in self._entries:
            return
        self._entries[tuple(key)] = plain = tuple(map(tuple, found))
        self._bytes += _size(key, plain)
        while self._bytes > self._max_bytes:
            self._bytes -= _size(*self._entries.popitem(last=False))


def _size(key: _Plain, found: Sequence[_Plain]) -> int:
    """Both kinds of tuple start with their text."""
    return _ENTRY_BYTES + sys.getsizeof(key[0]) + sum(_OUTPUT_BYTES + sys.getsizeof(each[0]) for each in found)
