"""Weights in the layouts that the kernels read."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.cpu.fusing.network import Floats, UnknownGraphError, Weights
from tolka.service.engine.cpu.layout import BIAS_MARGIN, BLOCK, PANEL, padded_head_dim

_LANE_INPUTS = BLOCK // 2
_MARGIN = 0.999  # for float32's own rounding of a lane's norm and of the step


def in_blocks(values: NDArray[Any], *axes: int, fill: float = 0) -> NDArray[Any]:
    """Padded along these axes to whole blocks."""
    amounts = [(0, -length % BLOCK if axis in axes else 0) for axis, length in enumerate(values.shape)]
    return np.pad(values, amounts, constant_values=fill) if np.any(amounts) else values


def in_padded_heads(values: NDArray[Any], axis: int, heads: int) -> NDArray[Any]:
    by_head = values.reshape(*values.shape[:axis], heads, -1, *values.shape[axis + 1 :])
    head_dim, amounts = by_head.shape[axis + 1], [(0, 0)] * by_head.ndim
    amounts[axis + 1] = (0, padded_head_dim(heads, head_dim) - head_dim)
    return np.pad(by_head, amounts).reshape(*values.shape[:axis], -1, *values.shape[axis + 1 :])


def _by_lane(weights: Weights) -> Weights:
    """(inputs, outputs) -> (panel, block, line, column and pair: the lane, input within the pair)"""
    inputs, outputs = weights.shape
    lines = weights.reshape(inputs // BLOCK, BLOCK // 4, 4, outputs // PANEL, PANEL).transpose(3, 0, 1, 4, 2)
    return lines.reshape(*lines.shape[:3], 2 * PANEL, 2)


def panels(weights: Weights, zero_point: int) -> Weights:
    """For `avx2_product`. Each block is a line of 16-bit starts, which cancel the zero point, then its weights."""
    lanes = _by_lane(weights)
    starts = (-zero_point * lanes.sum((2, 4), np.int32)).astype(np.int16).view(np.int8)  # they wrap, as the sums do
    return np.concatenate([starts, lanes.reshape(*lanes.shape[:2], -1)], 2).reshape(len(lanes), -1)


def lane_limit(weights: Weights) -> float:
    """The largest norm that one lane's inputs may have, before rounding, for its sum to fit 16 bits.

    By Cauchy-Schwarz, that sum is at most the product of the inputs' norm and the weights'. Rounding adds at most a
    half to each input.
    """
    blocks = (
        block.reshape(-1, 2, 2, weights.shape[1]).astype(np.int32) for block in np.split(weights, len(weights) // BLOCK)
    )
    longest = math.sqrt(max(1, *(int((block * block).sum((0, 2)).max()) for block in blocks)))
    return (np.iinfo(np.int16).max / longest - math.sqrt(_LANE_INPUTS) / 2) * _MARGIN


def by_distance(bias: Floats | None, heads: int, reach: int, causal: bool) -> Floats:
    """(heads, query, key) -> (heads, reach - query + key), a hundredth of the size."""
    table = np.zeros((heads, 2 * reach + BIAS_MARGIN), np.float32)
    if bias is not None:
        seen = np.tri(bias.shape[1], dtype=bool) | (not causal)
        queries, keys = np.nonzero(seen)
        table[:, reach - queries + keys] = bias[:, seen]
        if not np.array_equal(table[:, reach - queries + keys], bias[:, seen]):
            raise UnknownGraphError("attention's bias depends on more than distance")
    return table
