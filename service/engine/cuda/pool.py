"""The KV pool on a GPU. It is allocated once, and keys and values never leave it.

A cache is (rows, capacity, heads * head_dim). The encode and copy graphs see it as (slots, head_dim), where a slot
is one head of one position of one row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.conventions import CANDIDATES, cache_names
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.pool import Candidates, Ints, RowCopy, alike_runs, pad
from tolka.service.engine.runtime import Session, onnxruntime
from tolka.service.manifest import Shape

_SOURCE_MULTIPLE = 8  # the fused attention kernel takes a bias only in rows of such lengths
_IDLE_ROW = {"tokens": 0, "positions": 0, "source_lengths": 1}


@dataclass(frozen=True)
class CudaSessions:
    provider: Provider
    encode: Session
    step: Session
    copy: Session

    @classmethod
    def open(cls, bundle: Bundle, provider: Provider) -> Self:
        precision = bundle.manifest.precision
        return cls(
            provider,
            provider.session(bundle.graph("encode"), precision, device_only=False),
            provider.session(bundle.graph("step"), precision, device_only=True, captured=True),
            provider.session(bundle.graph("copy"), precision, device_only=True),
        )


class _Side:
    """Every layer's keys and values for the source, or for the target."""

    def __init__(self, provider: Provider, shape: Shape, rows: int, capacity: int) -> None:
        self._provider, self._shape, self._rows, self._capacity = provider, shape, rows, capacity
        # Zeros, because some kernels multiply unused positions by a weight of 0, which would not clear a NaN.
        dimensions = (rows, capacity, shape.heads * shape.head_dim)
        self._caches = [provider.place(np.zeros(dimensions, shape.cache_type)) for _ in range(2 * shape.decoder_layers)]

    def slots(self, rows: Sequence[int], tokens: Sequence[int]) -> NDArray[np.int64]:
        """Those of each row's first tokens."""
        counts = np.array(tokens, np.int64) * self._shape.heads
        starts = np.array(rows, np.int64) * self._capacity * self._shape.heads
        slots: NDArray[np.int64] = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        return slots

    def bind_rows(self, binding: Any, side: str, batch: int, *, updated: bool) -> None:
        self._bind(binding, side, (batch, self._capacity, self._shape.heads * self._shape.head_dim), updated)

    def binding_by_slot(self, session: Session) -> Any:
        binding = session.io_binding()
        self._bind(binding, "pool", (self._rows * self._capacity * self._shape.heads, self._shape.head_dim), True)
        return binding

    def _bind(self, binding: Any, side: str, dimensions: tuple[int, ...], updated: bool) -> None:
        element = np.dtype(self._shape.cache_type).type
        for name, cache in zip(cache_names(side, self._shape.decoder_layers), self._caches, strict=True):
            memory = self._provider.device, self._provider.number, element, dimensions, cache.data_ptr()
            binding.bind_input(name, *memory)
            if updated:  # an output bound to its own input is what makes a scatter work in place
                binding.bind_output(f"new_{name}", *memory)


class _Bucket:
    """The step for one number of rows. All its tensors keep their addresses, as a CUDA graph needs."""

    def __init__(self, sessions: CudaSessions, source: _Side, target: _Side, rows: int) -> None:
        provider, self._session = sessions.provider, sessions.step
        self._idle = np.array([[value] * rows for value in _IDLE_ROW.values()], np.int64)
        self._inputs = provider.place(self._idle.copy())  # one tensor, so that a step needs one upload
        self._ids = provider.place(np.zeros((rows, CANDIDATES), np.int64))
        self._scores = provider.place(np.zeros((rows, CANDIDATES), np.float32))
        self._binding = self._session.io_binding()
        for index, name in enumerate(_IDLE_ROW):
            address = self._inputs.data_ptr() + index * self._idle[0].nbytes
            self._binding.bind_input(name, provider.device, provider.number, np.int64, (rows,), address)
        self._binding.bind_ortvalue_output("ids", self._ids)
        self._binding.bind_ortvalue_output("scores", self._scores)
        source.bind_rows(self._binding, "source", rows, updated=False)
        target.bind_rows(self._binding, "target", rows, updated=True)
        self._options = onnxruntime().RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(rows))

    def run(self, live: NDArray[np.int32]) -> Candidates:
        """Rows past the live ones run too. They belong to no sentence, so what they write does no harm."""
        inputs, batch = self._idle.copy(), live.shape[1]
        inputs[:, :batch] = live
        self._inputs.update_inplace(inputs)
        self._session.run_with_iobinding(self._binding, self._options)
        return self._ids.numpy()[:batch], self._scores.numpy()[:batch]


class CudaPool:
    """A captured step belongs to one pool and one thread, so on a GPU no two pools may share `sessions`."""

    def __init__(self, shape: Shape, rows: int, sessions: CudaSessions) -> None:
        self.rows, self._sessions = rows, sessions
        self._source = _Side(sessions.provider, shape, rows, shape.max_source_tokens)
        self._target = _Side(sessions.provider, shape, rows, shape.max_target_tokens)
        self._encoding = self._source.binding_by_slot(sessions.encode)
        self._copying = {side: side.binding_by_slot(sessions.copy) for side in (self._source, self._target)}
        sizes = [*(1 << power for power in range((rows - 1).bit_length())), rows]
        self._buckets = [_Bucket(sessions, self._source, self._target, size) for size in sizes]

    def capture(self) -> None:
        """Run each bucket for the first time, which records its CUDA graph.

        The largest goes first. `Gemm` keeps a vector with an entry for each row, and would free it to make a
        longer one while earlier graphs still point to it.
        """
        for bucket in reversed(self._buckets):
            bucket.run(np.empty((len(_IDLE_ROW), 0), np.int32))

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        for row, alike in alike_runs(first_row, sources):
            self._encode(row, alike)

    def _encode(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        inputs = pad(sources)
        ids = np.pad(inputs["ids"], ((0, 0), (0, -inputs["ids"].shape[1] % _SOURCE_MULTIPLE)))
        slots = self._source.slots(range(first_row, first_row + len(ids)), [ids.shape[1]] * len(ids))
        lengths = inputs["lengths"].astype(np.int64)
        _run(self._sessions.encode, self._encoding, ids=ids, lengths=lengths, destinations=slots[:, None])

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        origins, destinations = [each.origin for each in copies], [each.destination for each in copies]
        for side, tokens in (
            (self._target, [each.target_tokens for each in copies]),
            (self._source, [each.source_tokens for each in copies]),
        ):
            if any(tokens):
                read, written = side.slots(origins, tokens), side.slots(destinations, tokens)
                _run(self._sessions.copy, self._copying[side], origins=read, destinations=written[:, None])

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        bucket = self._buckets[(len(tokens) - 1).bit_length()]
        return bucket.run(np.stack([tokens, positions, source_lengths]))


def _run(session: Session, binding: Any, **inputs: NDArray[Any]) -> None:
    for name, values in inputs.items():
        binding.bind_cpu_input(name, values)  # this uploads them
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
