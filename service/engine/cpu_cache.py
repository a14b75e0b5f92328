"""One side's keys and values in main memory, resident only where they have been written."""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolka.service.manifest import Shape


class CpuCache:
    def __init__(self, shape: Shape, rows: int, most_tokens: int) -> None:
        self._shape, self._rows = shape, rows
        layers, size = 2 * shape.decoder_layers, rows * shape.heads * most_tokens * shape.head_dim
        self._memory = mmap.mmap(-1, layers * size * np.dtype(shape.cache_type).itemsize, access=mmap.ACCESS_COPY)
        if hasattr(mmap, "MADV_NOHUGEPAGE"):
            self._memory.madvise(mmap.MADV_NOHUGEPAGE)  # one huge page would span many rows' unused tails
        self._layers = np.frombuffer(self._memory, shape.cache_type).reshape(layers, size)
        self.values = self._laid_out(most_tokens)
        """(key or value of each layer, rows, heads, capacity, head_dim)"""

    @property
    def capacity(self) -> int:
        return int(self.values.shape[3])

    def resize(self, capacity: int, live_rows: int) -> None:
        """Lay the same memory out anew, with room for `capacity` tokens in each row, and give back the rest."""
        old, kept = self.values, np.s_[:live_rows, :, : min(capacity, self.capacity)]
        self.values = self._laid_out(capacity)
        for index, (before, after) in enumerate(zip(old, self.values, strict=True)):
            after[kept] = before[kept]  # they overlap, so numpy takes a copy first
            layer_bytes = self._layers[index].nbytes
            self._release(index * layer_bytes + after.nbytes, (index + 1) * layer_bytes)

    def _laid_out(self, capacity: int) -> NDArray[Any]:
        layer = (self._rows, self._shape.heads, capacity, self._shape.head_dim)
        return self._layers[:, : math.prod(layer)].reshape(-1, *layer)

    def _release(self, start: int, end: int) -> None:
        """Only the whole pages between two offsets."""
        start, end = start + -start % mmap.PAGESIZE, end - end % mmap.PAGESIZE
        if start < end and hasattr(mmap, "MADV_DONTNEED"):
            self._memory.madvise(mmap.MADV_DONTNEED, start, end - start)
