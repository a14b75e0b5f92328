"""Two integer products, each equal to onnxruntime's `MatMulInteger` to the bit."""

from typing import Annotated

from numpy import int16, int32, uint8

from tolka.service.engine.cpu.kernels.interface import Codes, Ints, Weights, operator, require
from tolka.service.engine.cpu.kernels.lanes import (
    Lanes,
    above,
    byte_pairs,
    convert,
    full,
    kernel,
    load,
    lowest_bit,
    prefetch,
    reinterpret,
    repeat,
    scratch,
    short_pairs,
    store,
)
from tolka.service.engine.cpu.layout import BLOCK, PANEL

_HALF = PANEL // 2  # columns: one AVX2 vector of sums
_LINE, _RUN = 4 * PANEL, BLOCK // 4  # a line holds each column's weights for four inputs, and a block has a run of them
_BLOCK_BYTES = (1 + _RUN) * _LINE
_TILE_ROWS = 6  # twelve vectors of sums, two of weights and two to work in are all the registers that AVX2 has
_FETCH_AHEAD_BYTES = 4096
_AHEAD = 12  # rows of weights that the sparse product asks for early, half of them at each half of a cache line
_PADDING = _AHEAD + 4


@kernel
def _halves(panel: Weights, at: int) -> tuple[Lanes, Lanes]:
    return load(panel, at, 32), load(panel, at + 32, 32)


@kernel
def _add_four(sums: tuple[Lanes, Lanes], codes: Codes, first: int, line: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    four = reinterpret(repeat(reinterpret(load(codes, first, 4), int32), _HALF), uint8)
    return sums[0] + byte_pairs(four, line[0]), sums[1] + byte_pairs(four, line[1])


@kernel
def _widen(sums: tuple[Lanes, Lanes], wide: Ints, row: int) -> None:
    ones = full(1, PANEL, int16)
    store(wide, (row, 0), load(wide, (row, 0), _HALF) + short_pairs(sums[0], ones))
    store(wide, (row, _HALF), load(wide, (row, _HALF), _HALF) + short_pairs(sums[1], ones))


@kernel
def _tile(codes: Codes, first: int, count: int, panel: Weights, wide: Ints) -> None:
    """`count` rows from `first` on, into `wide`. It is a constant, so the code for further rows falls away."""
    for block in range(codes.shape[1] // BLOCK):
        low, high = _halves(panel, block * _BLOCK_BYTES)
        a = b = c = d = e = f = reinterpret(low, int16), reinterpret(high, int16)
        for step in range(_RUN):
            at, inputs = block * _BLOCK_BYTES + (1 + step) * _LINE, block * BLOCK + 4 * step
            prefetch(panel, at + _FETCH_AHEAD_BYTES)
            line = _halves(panel, at)
            a = _add_four(a, codes[first], inputs, line)
            if count > 1:
                b = _add_four(b, codes[first + 1], inputs, line)
            if count > 2:
                c = _add_four(c, codes[first + 2], inputs, line)
                d = _add_four(d, codes[first + 3], inputs, line)
            if count > 4:
                e = _add_four(e, codes[first + 4], inputs, line)
                f = _add_four(f, codes[first + 5], inputs, line)
        _widen(a, wide, 0)
        if count > 1:
            _widen(b, wide, 1)
        if count > 2:
            _widen(c, wide, 2)
            _widen(d, wide, 3)
        if count > 4:
            _widen(e, wide, 4)
            _widen(f, wide, 5)


@kernel
def _tiles(codes: Codes, first: int, count: int, panel: Weights, wide: Ints, out: Ints, column: int) -> int:
    """As many tiles of `count` rows as fit. Returns the first row left."""
    while first + count <= len(codes):
        for row in range(count):
            store(wide, (row, 0), full(0, PANEL, int32))
        _tile(codes, first, count, panel, wide)
        for row in range(count):
            store(out, (first + row, column), load(wide, (row, 0), PANEL))
        first += count
    return first


@operator(over="panels", needs_avx2=True)
def avx2_product(
    panel: int,
    codes: Annotated[Codes, "rows width"],
    panels: Annotated[Weights, "panels panel_bytes"],
    out: Annotated[Ints, f"rows {PANEL}*panels"],
) -> None:
    """(codes - zero point) @ weights, for CPUs with no instruction that adds products of bytes in 32 bits.

    A stock kernel there spends a second multiplication on widening every pair of products. This adds a block's pairs
    in 16 bits first. Those sums may wrap on the way, but end right if the true sum fits, which the codes' lane limit
    ensures. Each block starts from what cancels the zero point; `packing` has the layout and the limit.
    """
    require(panels.shape[1] == codes.shape[1] // BLOCK * _BLOCK_BYTES)
    wide, weights, column = scratch(_TILE_ROWS, PANEL, int32), panels[panel], panel * PANEL
    row = _tiles(codes, 0, _TILE_ROWS, weights, wide, out, column)
    row = _tiles(codes, row, 4, weights, wide, out, column)
    row = _tiles(codes, row, 2, weights, wide, out, column)
    _tiles(codes, row, 1, weights, wide, out, column)


@kernel
def _pair(weights: Weights, inputs: Ints, codes: Ints, at: int, column: int) -> Lanes:
    """Two products of a code and a weight always fit 16 bits."""
    first = convert(load(weights, (inputs[at], column), 32), int16) * codes[at]
    second = convert(load(weights, (inputs[at + 1], column), 32), int16) * codes[at + 1]
    return convert(first + second, int32)


@operator(over="rows")
def sparse_product(
    row: int,
    codes: Annotated[Codes, "rows inputs"],
    weights: Annotated[Weights, "inputs width"],
    out: Annotated[Ints, "rows width"],
) -> None:
    """codes @ weights, skipping the codes that are zero, as most are after a trained ReLU."""
    found = scratch(2, len(weights) + _PADDING, int32)
    inputs, values, count = found[0], found[1], 0
    for first in range(0, len(weights), BLOCK):
        bits = above(load(codes, (row, first), BLOCK), 0)
        while bits:
            inputs[count] = first + lowest_bit(bits)
            values[count] = codes[row, inputs[count]]
            count, bits = count + 1, bits & (bits - 1)
    store(inputs, count, full(0, _PADDING, int32))
    store(values, count, full(0, _PADDING, int32))
    for column in range(0, out.shape[1], 32):
        store(out, (row, column), full(0, 32, int32))
        for at in range(column // 32 % 2, _AHEAD, 2):
            prefetch(weights, (inputs[at], column))
    for at in range(0, count, 4):
        for column in range(0, out.shape[1], 32):
            prefetch(weights, (inputs[at + _AHEAD + column // 32 % 2], column))
            prefetch(weights, (inputs[at + _AHEAD + 2 + column // 32 % 2], column))
            four = _pair(weights, inputs, values, at, column) + _pair(weights, inputs, values, at + 2, column)
            store(out, (row, column), load(out, (row, column), 32) + four)
