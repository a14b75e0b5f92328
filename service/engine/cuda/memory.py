"""A pool's keys and values on a GPU: one block, allocated once, which each graph sees in its own way.

The block is (key or value of each layer, positions, heads * head_dim). Its positions are every row's source, and then
every row's target.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tolka.service.engine.conventions import cache_names
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.pool import RowCopy
from tolka.service.manifest import Shape

if TYPE_CHECKING:
    from tolka.service.engine.cuda.moves import Moves

Binding = Any  # onnxruntime's IOBinding
Indices = NDArray[np.int64]


def moves_for(shape: Shape, rows: int) -> "Moves":
    from tolka.service.engine.cuda.moves import Moves  # it imports onnx, which a server on the CPU does without

    return Moves(shape, rows * (shape.max_source_tokens + shape.max_target_tokens))


class Memory:
    def __init__(self, provider: Provider, shape: Shape, rows: int) -> None:
        self._provider, self._shape, self._moves = provider, shape, moves_for(shape, rows)
        self._width, self._first_target = shape.heads * shape.head_dim, rows * shape.max_source_tokens
        self._positions = self._first_target + rows * shape.max_target_tokens
        # Zeros, because some kernels multiply unused positions by a weight of 0, which would not clear a NaN.
        self._block = provider.place(np.zeros(self._moves.dimensions, self._moves.word))

    def source_slots(self, first_row: int, rows: int, tokens: int) -> Indices:
        """Where the encoder writes. A slot is one head of one position."""
        starts = np.arange(first_row, first_row + rows) * self._shape.max_source_tokens * self._shape.heads
        slots: Indices = np.add.outer(starts, np.arange(tokens * self._shape.heads)).reshape(-1, 1)
        return slots

    def moved(self, copies: Sequence[RowCopy]) -> Indices:
        """The origins and destinations of `Moves`, as (2, positions)."""
        table = np.array(copies, np.int64).T
        rows, (target_tokens, source_tokens, shared) = table[:2], table[2:]
        targets = self._first_target + rows * self._shape.max_target_tokens + shared
        starts = np.hstack([rows * self._shape.max_source_tokens, targets])
        counts = np.hstack([source_tokens, np.maximum(target_tokens - shared, 0)])
        positions: Indices = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts, axis=1)
        return positions * self._moves.pieces_per_position

    def bind_for_encoding(self, binding: Binding) -> None:
        slots = self._first_target * self._shape.heads, self._shape.head_dim
        self._bind_caches(binding, "pool", 0, slots)

    def bind_for_moves(self, binding: Binding) -> None:
        self._bind(binding, "pool", self._moves.word, self._moves.dimensions, 0, updated=True)

    def bind_for_step(self, binding: Binding, rows: int) -> None:
        self.bind_for_moves(binding)
        self._bind_caches(binding, "source", 0, (rows, self._shape.max_source_tokens, self._width))
        self._bind_caches(binding, "target", self._first_target, (rows, self._shape.max_target_tokens, self._width))

    def _bind_caches(
        self, binding: Binding, side: Literal["pool", "source", "target"], first: int, dimensions: tuple[int, ...]
    ) -> None:
        element = np.dtype(self._shape.cache_type)
        for number, name in enumerate(cache_names(side, self._shape.decoder_layers)):
            offset = (number * self._positions + first) * self._width * element.itemsize
            self._bind(binding, name, element, dimensions, offset, updated=side != "source")

    def _bind(
        self, binding: Binding, name: str, element: DTypeLike, dimensions: tuple[int, ...], offset: int, updated: bool
    ) -> None:
        provider, address = self._provider, self._block.data_ptr() + offset
        view = provider.device, provider.number, np.dtype(element).type, dimensions, address
        binding.bind_input(name, *view)
        if updated:  # an output bound to its own input is what makes a scatter work in place
            binding.bind_output(f"new_{name}", *view)
