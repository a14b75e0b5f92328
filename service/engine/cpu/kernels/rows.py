"""What many operators do to one row: read a product's sums, and round values to the next product's codes."""

import math

from numpy import float32, uint8

from tolka.service.engine.cpu.kernels.interface import Codes, Floats, Ints
from tolka.service.engine.cpu.kernels.lanes import (
    Lanes,
    absolute,
    convert,
    fold,
    full,
    kernel,
    larger,
    load,
    pair_sums,
    peak,
    store,
)
from tolka.service.engine.cpu.layout import BLOCK, ZERO_POINT

STRIDE = 32  # floats at a time: enough to hide an instruction's latency, and few enough for AVX2's registers


@kernel
def scaled(sums: Ints, step: float, affine: Floats, column: int) -> Lanes:
    """sums * step * scale + bias, for STRIDE columns"""
    scale, bias = load(affine, (0, column), STRIDE), load(affine, (1, column), STRIDE)
    return convert(load(sums, column, STRIDE), float32) * step * scale + bias


@kernel
def unscale(sums: Ints, step: float, affine: Floats, out: Floats) -> None:
    for column in range(0, len(out), STRIDE):
        store(out, column, scaled(sums, step, affine, column))


@kernel
def longest_lane(x: Floats) -> float:
    """The largest norm of the inputs that meet in one 16-bit sum of `avx2_product`.

    Those are, within a block, the first two of every four, or the last two.
    """
    longest = full(0, 4, float32)
    for block in range(0, len(x), BLOCK):
        low, high = load(x, block, STRIDE), load(x, block + STRIDE, STRIDE)
        by_place = fold(low * low + high * high, 4)
        longest = larger(longest, pair_sums(by_place, by_place))
    return math.sqrt(peak(longest))


def _quantise(x: Floats, signed: bool, lane_limit: float, out: Codes) -> float:
    """Returns the step: the finest that keeps each code within a byte, and each lane's norm within the limit."""
    largest = full(0, STRIDE, float32)
    for column in range(0, len(x), STRIDE):
        largest = larger(absolute(load(x, column, STRIDE)), largest)
    step: float = max(peak(largest) / (127 if signed else 255), 1e-15)  # whose square is still a float32
    if lane_limit < math.inf:
        step = max(step, longest_lane(x) / lane_limit)
    inverse = 1 / step
    for column in range(0, len(x), STRIDE):
        store(out, column, convert(load(x, column, STRIDE) * inverse + ZERO_POINT * signed, uint8))
    return step


quantise = kernel(_quantise, inline=False)
