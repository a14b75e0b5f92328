"""The KV pool in main memory."""

import math
import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.pool import CANDIDATES, Candidates, Ints, RowCopy, cache_names, pad
from tolka.service.engine.runtime import Session, cpu_session
from tolka.service.manifest import Shape


@dataclass(frozen=True)
class CpuSessions:
    """Shared by all workers, so that the weights are in memory once."""

    encode: Session
    step: Session

    @classmethod
    def open(cls, bundle: Bundle, threads: int = 1) -> Self:
        return cls(cpu_session(bundle.graph("encode"), threads), cpu_session(bundle.graph("step"), threads))


def _reserve(shape: Shape, rows: int, capacity: int) -> NDArray[Any]:
    """(key or value of each layer, rows, heads, capacity, head_dim), resident only where it has been written."""
    dimensions = (2 * shape.decoder_layers, rows, shape.heads, capacity, shape.head_dim)
    memory = mmap.mmap(-1, math.prod(dimensions) * np.dtype(shape.cache_type).itemsize, access=mmap.ACCESS_COPY)
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        memory.madvise(mmap.MADV_NOHUGEPAGE)  # one huge page would span many rows' unused tails
    return np.frombuffer(memory, shape.cache_type).reshape(dimensions)


class CpuPool:
    def __init__(self, shape: Shape, rows: int, sessions: Callable[[], CpuSessions]) -> None:
        """`sessions` is asked before every run, since the number of threads to use depends on the load."""
        self.rows = rows
        self._sessions = sessions
        self._source = _reserve(shape, rows, shape.max_source_tokens)
        self._target = _reserve(shape, rows, shape.max_target_tokens)
        self._caches = [
            (name, f"new_{name}", buffer.dtype.type, buffer.shape[1:], buffer.ctypes.data)
            for side, buffers in (("source", self._source), ("target", self._target))
            for name, buffer in zip(cache_names(side, shape.decoder_layers), buffers, strict=True)
        ]
        self._inputs = np.zeros((3, rows), np.int32)
        self._ids = np.zeros((rows, CANDIDATES), np.int64)
        self._scores = np.zeros((rows, CANDIDATES), np.float32)
        self._bindings: dict[tuple[Session, int], Any] = {}

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        (encoded,) = self._sessions().encode.run(None, pad(sources))
        for row, (source, cache) in enumerate(zip(sources, encoded, strict=True), first_row):
            self._source[:, row, :, : len(source)] = cache[: len(source)].transpose(1, 2, 0, 3)

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        for origin, destination, target_tokens, source_tokens in copies:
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
        for name, new_name, element, row_shape, address in self._caches:
            # An output bound to its own input is what makes the attention operator append in place.
            binding.bind_input(name, "cpu", 0, element, (batch, *row_shape), address)
            binding.bind_output(new_name, "cpu", 0, element, (batch, *row_shape), address)
        return binding
