"""The KV pool of a bundle's graphs as they were exported: what float32 runs on, and the fused graphs' reference."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.conventions import CANDIDATES, cache_names
from tolka.service.engine.cpu.memory import reserve
from tolka.service.engine.pool import Candidates, Ints, RowCopy, alike_runs, pad
from tolka.service.engine.runtime import Session, cpu_session
from tolka.service.manifest import Shape


class StockSessions(NamedTuple):
    """Shared by all workers, so that the weights are in memory once."""

    encode: Session
    step: Session

    @classmethod
    def open(cls, bundle: Bundle, threads: int = 1) -> Self:
        return cls(cpu_session(bundle.graph("encode"), threads), cpu_session(bundle.graph("step"), threads))


class StockPool:
    def __init__(self, shape: Shape, rows: int, sessions: Callable[[], StockSessions]) -> None:
        """`sessions` is asked before every run, since the number of threads to use depends on the load."""
        self.rows = rows
        self._shape, self._sessions = shape, sessions
        self._source, self._target = (
            reserve((2 * shape.decoder_layers, rows, shape.heads, capacity, shape.head_dim), shape.cache_type)
            for capacity in (shape.max_source_tokens, shape.max_target_tokens)
        )
        self._inputs = np.zeros((3, rows), np.int32)
        self._ids = np.zeros((rows, CANDIDATES), np.int64)
        self._scores = np.zeros((rows, CANDIDATES), np.float32)
        self._bindings: dict[tuple[Session, int], Any] = {}

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        for row, group in alike_runs(first_row, sources):
            (encoded,) = self._sessions().encode.run(None, pad(group))
            for offset, (source, cache) in enumerate(zip(group, encoded, strict=True)):
                self._source[:, row + offset, :, : len(source)] = cache[: len(source)].transpose(1, 2, 0, 3)

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        for origin, destination, target_tokens, source_tokens, _ in copies:
            for cache, used in ((self._target, target_tokens), (self._source, source_tokens)):
                if used:
                    cache[:, destination, :, :used] = cache[:, origin, :, :used]

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        batch, session = len(tokens), self._sessions().step
        self._inputs[:, :batch] = tokens, positions, source_lengths
        if (session, batch) not in self._bindings:
            self._bindings[session, batch] = self._bind(session, batch)
        session.run_with_iobinding(self._bindings[session, batch])
        return self._ids[:batch], self._scores[:batch]

    def _bind(self, session: Session, batch: int) -> Any:
        binding = session.io_binding()
        for name, column in zip(("tokens", "positions", "source_lengths"), self._inputs, strict=True):
            binding.bind_input(name, "cpu", 0, np.int32, (batch,), column.ctypes.data)
        for name, result in (("ids", self._ids), ("scores", self._scores)):
            binding.bind_output(name, "cpu", 0, result.dtype.type, (batch, CANDIDATES), result.ctypes.data)
        for side, caches in (("source", self._source), ("target", self._target)):
            for name, cache in zip(cache_names(side, self._shape.decoder_layers), caches, strict=True):
                place = "cpu", 0, cache.dtype.type, (batch, *cache.shape[1:]), cache.ctypes.data
                # An output bound to its own input is what makes the attention operator append in place.
                binding.bind_input(name, *place)
                binding.bind_output(f"new_{name}", *place)
        return binding
