"""The KV pool in main memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu_cache import CpuCache
from tolka.service.engine.pool import CANDIDATES, Candidates, Ints, RowCopy, cache_names, pad
from tolka.service.engine.runtime import Session, cpu_session
from tolka.service.manifest import Shape

# Attention reads a head's keys nearly twice as fast when at most a few unused places lie before the next head's.
# So a full batch of sources that are about equally long, as a document's are once sorted, is packed tightly.
_SLACK_TOKENS = 2
_ALIKE_TOKENS = 8  # from the mean source to the longest
_FEWEST_TO_PACK = 32  # rows


@dataclass(frozen=True)
class CpuSessions:
    """Shared by all workers, so that the weights are in memory once."""

    encode: Session
    step: Session

    @classmethod
    def open(cls, bundle: Bundle, threads: int = 1) -> Self:
        return cls(cpu_session(bundle.graph("encode"), threads), cpu_session(bundle.graph("step"), threads))


class CpuPool:
    def __init__(self, shape: Shape, rows: int, sessions: Callable[[], CpuSessions]) -> None:
        """`sessions` is asked before every run, since the number of threads to use depends on the load."""
        self.rows = rows
        self._shape, self._sessions = shape, sessions
        self._source = CpuCache(shape, rows, shape.max_source_tokens)
        self._target = CpuCache(shape, rows, shape.max_target_tokens)
        self._inputs = np.zeros((3, rows), np.int32)
        self._ids = np.zeros((rows, CANDIDATES), np.int64)
        self._scores = np.zeros((rows, CANDIDATES), np.float32)
        self._bindings: dict[tuple[Session, int], Any] = {}

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        if (longest := max(map(len, sources))) > self._source.capacity:
            self._resize_sources(longest, first_row)
        (encoded,) = self._sessions().encode.run(None, pad(sources))
        for row, (source, cache) in enumerate(zip(sources, encoded, strict=True), first_row):
            self._source.values[:, row, :, : len(source)] = cache[: len(source)].transpose(1, 2, 0, 3)

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        for origin, destination, target_tokens, source_tokens in copies:
            for cache, used in ((self._target.values, target_tokens), (self._source.values, source_tokens)):
                if used:
                    cache[:, destination, :, :used] = cache[:, origin, :, :used]

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        batch, session = len(tokens), self._sessions().step
        if batch >= _FEWEST_TO_PACK:
            longest = int(source_lengths.max())
            if longest + _SLACK_TOKENS < self._source.capacity and longest - source_lengths.mean() <= _ALIKE_TOKENS:
                self._resize_sources(longest, batch)
        self._inputs[:, :batch] = tokens, positions, source_lengths
        if (session, batch) not in self._bindings:
            self._bindings[session, batch] = self._bind(session, batch)
        session.run_with_iobinding(self._bindings[session, batch])
        return self._ids[:batch], self._scores[:batch]

    def _resize_sources(self, capacity: int, live_rows: int) -> None:
        self._source.resize(capacity, live_rows)
        self._bindings.clear()

    def _bind(self, session: Session, batch: int) -> Any:
        binding = session.io_binding()
        for name, column in zip(("tokens", "positions", "source_lengths"), self._inputs, strict=True):
            binding.bind_input(name, "cpu", 0, np.int32, (batch,), column.ctypes.data)
        for name, result in (("ids", self._ids), ("scores", self._scores)):
            binding.bind_output(name, "cpu", 0, result.dtype.type, (batch, CANDIDATES), result.ctypes.data)
        for side, caches in (("source", self._source.values), ("target", self._target.values)):
            for name, cache in zip(cache_names(side, self._shape.decoder_layers), caches, strict=True):
                place = "cpu", 0, cache.dtype.type, (batch, *cache.shape[1:]), cache.ctypes.data
                # An output bound to its own input is what makes the attention operator append in place.
                binding.bind_input(name, *place)
                binding.bind_output(f"new_{name}", *place)
        return binding
