"""Weights -> int8. The int8 pass rounds by these, and so does whatever must foresee its result."""

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.conventions import WEIGHT_LIMIT

Rounded = tuple[NDArray[np.int8], NDArray[np.float32]]


def round_rows(matrix: NDArray[np.float32], limit: int = WEIGHT_LIMIT) -> Rounded:
    """With a scale for each row."""
    scales = np.maximum(np.maximum(matrix.max(1), -matrix.min(1)), 1e-12) / np.float32(limit)
    steps = matrix / scales[:, None]
    return np.rint(steps, out=steps).astype(np.int8), scales


def round_whole(matrix: NDArray[np.float32]) -> Rounded:
    """With one scale for all."""
    values, (scale,) = round_rows(matrix.reshape(1, -1))
    return values.reshape(matrix.shape), scale
