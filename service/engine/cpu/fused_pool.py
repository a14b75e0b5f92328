"""The KV pool of the fused graphs. A row names the slot of its source, so beams share one and it never moves."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from tolka.service.engine.conventions import CANDIDATES
from tolka.service.engine.cpu.c_api import Tensors
from tolka.service.engine.cpu.fused_graphs import FusedSessions
from tolka.service.engine.cpu.layout import STEP_INPUTS, padded_head_dim
from tolka.service.engine.cpu.memory import reserve
from tolka.service.engine.pool import Candidates, Ints, RowCopy
from tolka.service.manifest import Shape


class FusedPool:
    def __init__(self, shape: Shape, rows: int, sessions: Callable[[], FusedSessions]) -> None:
        """`sessions` is asked before every run, since the number of threads to use depends on the load."""
        self.rows, self._sessions = rows, sessions
        width = 2 * shape.heads * padded_head_dim(shape.heads, shape.head_dim)
        self._source, self._target = (
            reserve((shape.decoder_layers, rows, capacity, width), shape.cache_type)
            for capacity in (shape.max_source_tokens, shape.max_target_tokens)
        )
        self._inputs = np.tile(np.arange(rows, dtype=np.int32), (len(STEP_INPUTS), 1))
        self._source_slots = self._inputs[STEP_INPUTS.index("source_slots")]
        self._ids = np.zeros((rows, CANDIDATES), np.int64)
        self._scores = np.zeros((rows, CANDIDATES), np.float32)
        self._no_output = Tensors({"done": np.zeros(0, np.uint8)})
        self._bindings: dict[int, tuple[Tensors, Tensors]] = {}

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        """The lowest free slots are taken, since their pages are resident already."""
        slots = sorted(set(range(self.rows)).difference(self._source_slots[:first_row].tolist()))[: len(sources)]
        self._source_slots[first_row : first_row + len(sources)] = slots
        lengths = np.array([len(source) for source in sources], np.int32)
        ends = lengths.cumsum(dtype=np.int32)
        inputs = {
            "tokens": np.fromiter(chain.from_iterable(sources), np.int32),
            "positions": np.arange(ends[-1], dtype=np.int32) - (ends - lengths).repeat(lengths),
            "source_slots": np.array(slots, np.int32).repeat(lengths),
            "ends": ends,
            "source": self._source,
        }
        self._sessions().encode.run(Tensors(inputs), self._no_output)

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        for origin, destination, end, _, start in copies:
            self._target[:, destination, start:end] = self._target[:, origin, start:end]
            self._source_slots[destination] = self._source_slots[origin]

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        batch = len(tokens)
        self._inputs[:3, :batch] = tokens, positions, source_lengths
        ids, scores = self._ids[:batch], self._scores[:batch]
        if batch not in self._bindings:
            inputs = dict(zip(STEP_INPUTS, self._inputs[:, :batch], strict=True))
            caches = {"source": self._source, "target": self._target}
            self._bindings[batch] = Tensors(inputs | caches), Tensors({"ids": ids, "scores": scores})
        self._sessions().step.run(*self._bindings[batch])
        return ids, scores
