"""The bend between two products."""

from typing import Annotated

from numpy import float32

from tolka.service.engine.cpu.kernels.interface import Codes, Floats, Ints, operator, require
from tolka.service.engine.cpu.kernels.lanes import Lanes, absolute, exp, kernel, larger, scratch, store
from tolka.service.engine.cpu.kernels.rows import STRIDE, quantise, scaled
from tolka.service.engine.cpu.layout import Activation


@kernel
def _gelu(x: Lanes) -> Lanes:
    """x * Phi(x), with the normal tail by formula 26.2.17 of Abramowitz and Stegun, which is good to 1e-7."""
    t = 1.0 / (1.0 + absolute(x) * 0.2316419)
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    return larger(x, 0.0) - absolute(x) * exp(x * x * -0.5) * series * 0.398942280


@kernel
def _bend(x: Lanes, activation: int) -> Lanes:
    if activation == Activation.NONE:
        return x
    if activation == Activation.RELU:
        return larger(x, 0.0)
    if activation == Activation.GELU:
        return _gelu(x)
    # (1 + tanh(u)) / 2 is sigmoid(2u), so GELU's approximation is a swish of another argument.
    negated = x * (-1.595769122 + x * x * -0.071354816) if activation == Activation.GELU_TANH else x * -1.0
    return x / (1.0 + exp(negated))


@operator(over="rows")
def activate(
    row: int,
    sums: Annotated[Ints, "rows parts*width"],
    steps: Annotated[Floats, "rows"],
    affine: Annotated[Floats, "parts 2 width"],
    activation: int,
    signed: bool,
    lane_limit: float,
    out_codes: Annotated[Codes, "rows width"],
    out_steps: Annotated[Floats, "rows"],
) -> None:
    """activation(first part), times the second part if there is one. Unless `signed`, none of it may be negative."""
    parts, _, width = affine.shape
    require(parts > 0)
    inner = scratch(1, width, float32)[0]
    for column in range(0, width, STRIDE):
        x = _bend(scaled(sums[row], steps[row], affine[0], column), activation)
        if parts > 1:
            x *= scaled(sums[row, width:], steps[row], affine[1], column)
        store(inner, column, x)
    out_steps[row] = quantise(inner, signed, lane_limit, out_codes[row])
