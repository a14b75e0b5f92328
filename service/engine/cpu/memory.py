"""Address space for a KV cache, which is resident only where it has been written."""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def reserve(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        memory.madvise(mmap.MADV_NOHUGEPAGE)  # one huge page would span many rows' unused tails
    return np.ndarray(shape, dtype, memory)
