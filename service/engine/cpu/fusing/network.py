"""An int8 Transformer, as the fusing pass finds it in a bundle."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.cpu.layout import Activation

Floats = NDArray[np.float32]
Weights = NDArray[np.int8]


class UnknownGraphError(Exception):
    """Its text is the cause, as a clause."""


@dataclass(frozen=True)
class Linear:
    """x @ weights * scales + bias"""

    weights: Weights  # (inputs, outputs)
    scales: Floats
    bias: Floats

    @classmethod
    def side_by_side(cls, *parts: Self) -> Self:
        return cls(*(np.concatenate(each, -1) for each in zip(*(vars(part).values() for part in parts), strict=True)))

    def columns(self, chosen: slice) -> Self:
        return type(self)(self.weights[:, chosen], self.scales[chosen], self.bias[chosen])

    def split(self, parts: int) -> list[Self]:
        width = len(self.scales) // parts
        return [self.columns(slice(part * width, (part + 1) * width)) for part in range(parts)]

    def times(self, factors: float | Floats) -> Self:
        return replace(self, scales=self.scales * np.float32(factors), bias=self.bias * np.float32(factors))


@dataclass(frozen=True)
class Norm:
    gain: Floats
    bias: Floats
    epsilon: float
    centred: bool


@dataclass(frozen=True)
class Attention:
    """Its scores are query . key + bias, and its result is mixed values * value_steps."""

    query: Linear
    key_value: tuple[Linear, Linear] | None  # None: those of the source, from its cache
    bias: Floats | None  # (heads, query, key)
    value_steps: Floats
    output: Linear


@dataclass(frozen=True)
class FeedForward:
    expansions: list[Linear]  # the activation bends the first, and a second multiplies that
    activation: Activation
    contract: Linear


@dataclass(frozen=True)
class Residual:
    """x + sublayer(norm(x))"""

    norm: Norm | None
    sublayer: Attention | FeedForward


@dataclass(frozen=True)
class Stack:
    table: Linear  # a token's embedding is its column
    by_position: Floats | None
    stages: list[Residual | Norm]


@dataclass(frozen=True)
class Choice:
    narrow: Linear | None  # the preview's first product, if there is a preview
    rough: Linear
    exact: Linear


@dataclass(frozen=True)
class Network:
    encoder: Stack
    to_cache: Linear  # each decoder layer's key and value of a source token
    decoder: Stack
    choice: Choice
