"""Operators on the residual stream: embedding, adding a sublayer's result, and normalising."""

import math
from typing import Annotated

from numpy import float32

from tolka.service.engine.cpu.kernels.interface import Codes, Floats, Ints, Weights, operator, require
from tolka.service.engine.cpu.kernels.lanes import convert, full, kernel, load, scratch, store, total
from tolka.service.engine.cpu.kernels.rows import STRIDE, quantise, scaled


@operator(over="rows")
def embed(
    row: int,
    tokens: Annotated[Ints, "rows"],
    positions: Annotated[Ints, "rows"],
    table: Annotated[Weights, "vocabulary width"],
    table_steps: Annotated[Floats, "vocabulary"],
    by_position: Annotated[Floats, "capacity width"],
    out: Annotated[Floats, "rows width"],
) -> None:
    """table[token] * table_steps[token] + by_position[position]. Without absolute positions, that has no rows."""
    token, position = tokens[row], positions[row]
    require(0 <= token < len(table) and (0 <= position < len(by_position) or len(by_position) == 0))
    for column in range(0, out.shape[1], STRIDE):
        x = convert(load(table, (token, column), STRIDE), float32) * table_steps[token]
        store(out, (row, column), x + load(by_position, (position, column), STRIDE) if len(by_position) else x)


@kernel
def _normalise(x: Floats, norm: Floats, epsilon: float, centred: bool, used: int, out: Floats) -> None:
    """(x - mean) / sqrt(variance + epsilon) * gain + bias, with a mean of 0 unless `centred`.

    Columns from `used` on are padding: they hold zeros, and have no gain.
    """
    sums = squares = full(0, STRIDE, float32)
    for column in range(0, len(x) * centred, STRIDE):
        sums += load(x, column, STRIDE)
    mean = total(sums) / used
    for column in range(0, len(x), STRIDE):
        deviation = load(x, column, STRIDE) - mean
        squares += deviation * deviation
    variance = max(total(squares) - (len(x) - used) * mean * mean, 0.0) / used
    factor = 1 / math.sqrt(variance + epsilon)
    for column in range(0, len(x), STRIDE):
        gain, bias = load(norm, (0, column), STRIDE), load(norm, (1, column), STRIDE)
        store(out, column, (load(x, column, STRIDE) - mean) * factor * gain + bias)


@operator(over="rows")
def normalise(
    row: int,
    x: Annotated[Floats, "rows width"],
    norm: Annotated[Floats, "2 width"],
    epsilon: float,
    centred: bool,
    used: int,
    out: Annotated[Floats, "rows width"],
) -> None:
    _normalise(x[row], norm, epsilon, centred, used, out[row])


@operator(over="rows")
def encode_rows(
    row: int,
    x: Annotated[Floats, "rows width"],
    lane_limit: float,
    out_codes: Annotated[Codes, "rows width"],
    out_steps: Annotated[Floats, "rows"],
) -> None:
    out_steps[row] = quantise(x[row], True, lane_limit, out_codes[row])


@operator(over="rows")
def add_and_normalise(
    row: int,
    x: Annotated[Floats, "rows width"],
    sums: Annotated[Ints, "rows width"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "2 width"],
    norm: Annotated[Floats, "2 width"],
    epsilon: float,
    centred: bool,
    used: int,
    in_stream: bool,
    lane_limit: float,
    out: Annotated[Floats, "rows width"],
    out_codes: Annotated[Codes, "rows width"],
    out_steps: Annotated[Floats, "rows"],
) -> None:
    """The codes are of norm(x + product). The stream goes on from that if `in_stream`, and else from the bare sum."""
    width = x.shape[1]
    aside = scratch(1, width, float32)[0]
    for column in range(0, width, STRIDE):
        store(out, (row, column), load(x, (row, column), STRIDE) + scaled(sums[row], steps[row], affine, column))
    normal = out[row] if in_stream else aside
    _normalise(out[row], norm, epsilon, centred, used, normal)
    out_steps[row] = quantise(normal, True, lane_limit, out_codes[row])
