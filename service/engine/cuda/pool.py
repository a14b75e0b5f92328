"""The KV pool on a GPU. Keys and values never leave it, and a step is one upload and one recorded CUDA graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.conventions import CANDIDATES
from tolka.service.engine.cuda.memory import Binding, Indices, Memory, moves_for
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.pool import Candidates, Ints, RowCopy, alike_runs, pad
from tolka.service.engine.runtime import Session, onnxruntime
from tolka.service.manifest import Shape

_SOURCE_MULTIPLE = 8  # the fused attention kernel takes a bias only in rows of such lengths
_IDLE_ROW = {"tokens": 0, "positions": 0, "source_lengths": 1}
_MOVES_PER_ROW, _MOVES_BESIDES = 8, 128  # positions that a step has room to move: nearly always enough
_NO_MOVES = np.zeros((2, 0), np.int64)


@dataclass(frozen=True)
class CudaSessions:
    """For a pool of so many rows."""

    provider: Provider
    rows: int
    encode: Session
    step: Session
    move: Session

    @classmethod
    def open(cls, bundle: Bundle, provider: Provider, rows: int) -> Self:
        moves = moves_for(bundle.manifest.shape, rows)
        return cls(
            provider,
            rows,
            provider.session(bundle.graph("encode"), bundle, device_only=False),
            provider.session(moves.before_step(bundle.graph("step")), bundle, device_only=True, captured=True),
            provider.session(moves.graph(), bundle, device_only=True),
        )


class _Recording:
    """The step for one number of rows and of moves. All its tensors keep their addresses, as a CUDA graph needs."""

    def __init__(self, sessions: CudaSessions, memory: Memory, rows: int, moves: int) -> None:
        provider, self._session, self.moves = sessions.provider, sessions.step, moves
        self._idle = np.repeat(np.array([*_IDLE_ROW.values(), 0, 0], np.int64), [rows] * 3 + [moves] * 2)
        self._staged = self._idle.copy()
        self._rows, self._moves = self._staged[: 3 * rows].reshape(3, -1), self._staged[3 * rows :].reshape(2, -1)
        self._inputs = provider.place(self._idle.copy())  # one tensor, so that a step needs one upload
        self._ids = provider.place(np.zeros((rows, CANDIDATES), np.int64))
        self._scores = provider.place(np.zeros((rows, CANDIDATES), np.float32))
        self._binding, address = self._session.io_binding(), self._inputs.data_ptr()
        shapes = dict.fromkeys(_IDLE_ROW, (rows,)) | {"origins": (moves, 1), "destinations": (moves, 1, 1)}
        for name, shape in shapes.items():
            self._binding.bind_input(name, provider.device, provider.number, np.int64, shape, address)
            address += shape[0] * self._idle.itemsize
        self._binding.bind_ortvalue_output("ids", self._ids)
        self._binding.bind_ortvalue_output("scores", self._scores)
        memory.bind_for_step(self._binding, rows)
        self._options = onnxruntime().RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(2 * rows + (moves > 1)))

    def run(self, live: Ints, moved: Indices) -> Candidates:
        """Rows past the live ones run too. They belong to no sentence, so what they write does no harm."""
        batch, self._staged[:] = live.shape[1], self._idle
        self._rows[:, :batch] = live
        if moved.size:  # spare room is filled by making the same moves again
            self._moves[:] = moved[:, np.arange(self.moves) % moved.shape[1]]
        self._inputs.update_inplace(self._staged)
        self._session.run_with_iobinding(self._binding, self._options)
        return self._ids.numpy()[:batch], self._scores.numpy()[:batch]


class CudaPool:
    """A captured step belongs to one pool and one thread, so on a GPU no two pools may share `sessions`."""

    def __init__(self, shape: Shape, sessions: CudaSessions) -> None:
        self.rows, self._sessions, self._pending = sessions.rows, sessions, _NO_MOVES
        self._memory = memory = Memory(sessions.provider, shape, self.rows)
        self._encoding, self._moving = sessions.encode.io_binding(), sessions.move.io_binding()
        memory.bind_for_encoding(self._encoding)
        memory.bind_for_moves(self._moving)
        sizes = [*(1 << power for power in range((self.rows - 1).bit_length())), self.rows]
        self._plain = [_Recording(sessions, memory, size, 1) for size in sizes]
        self._with_moves = [
            _Recording(sessions, memory, size, _MOVES_PER_ROW * size + _MOVES_BESIDES) for size in sizes
        ]

    def capture(self) -> None:
        """Run each step for the first time, which records its CUDA graph.

        The largest goes first. `Gemm` keeps a vector with an entry for each row, and would free it to make a
        longer one while earlier graphs still point to it.
        """
        for recording in reversed([*self._plain, *self._with_moves]):
            recording.run(np.empty((len(_IDLE_ROW), 0), np.int32), _NO_MOVES)

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        self._move_now()  # out of the rows that are about to be written
        for row, alike in alike_runs(first_row, sources):
            inputs = pad(alike)
            ids = np.pad(inputs["ids"], ((0, 0), (0, -inputs["ids"].shape[1] % _SOURCE_MULTIPLE)))
            lengths, slots = inputs["lengths"].astype(np.int64), self._memory.source_slots(row, *ids.shape)
            _run(self._sessions.encode, self._encoding, ids=ids, lengths=lengths, destinations=slots)

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        """They are left to the next step."""
        self._move_now()
        self._pending = self._memory.moved(copies)

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        size = (len(tokens) - 1).bit_length()
        if self._pending.shape[1] > self._with_moves[size].moves:
            self._move_now()
        moved, self._pending = self._pending, _NO_MOVES
        recording = (self._with_moves if moved.size else self._plain)[size]
        return recording.run(np.stack([tokens, positions, source_lengths]), moved)

    def _move_now(self) -> None:
        """In parts, so that the copy on its way stays small."""
        moved, self._pending, most = self._pending, _NO_MOVES, self._with_moves[-1].moves
        for start in range(0, moved.shape[1], most):
            origins, destinations = moved[:, start : start + most, None]
            _run(self._sessions.move, self._moving, origins=origins, destinations=destinations[..., None])


def _run(session: Session, binding: Binding, **inputs: NDArray[Any]) -> None:
    for name, values in inputs.items():
        binding.bind_cpu_input(name, values)  # this uploads them
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
