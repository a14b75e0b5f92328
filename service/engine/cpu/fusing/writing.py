"""Lays a Transformer out as kernels and products in turn."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tolka.service.engine.conventions import NEVER, RESCORED
from tolka.service.engine.cpu.fusing import packing
from tolka.service.engine.cpu.fusing.graph_builder import GraphBuilder
from tolka.service.engine.cpu.fusing.network import (
    Attention,
    Choice,
    FeedForward,
    Floats,
    Linear,
    Norm,
    Residual,
    Stack,
    UnknownGraphError,
)
from tolka.service.engine.cpu.layout import STEP_INPUTS, ZERO_POINT, Activation
from tolka.service.engine.cpu.shelf import Arrays
from tolka.service.manifest import Manifest

_SLICE_TOKENS = 2048  # a full batch's sums for these fit the processor's second cache
_RESCORED_WITH_NO_PREVIEW = 32

Attend = Callable[[Attention, "_Sums", float], list[str]]
"""From a layer, its projections and the next product's lane limit to codes and steps."""


class _Rows(NamedTuple):
    codes: str
    steps: str


class _Sums(NamedTuple):
    sums: str
    steps: str
    affine: Floats


class Writer:
    """Writes one graph. `_stream` is the residual stream, and `_update` a product that has yet to be added to it."""

    def __init__(self, manifest: Manifest, weights: Arrays, plain_avx2: bool, sparse: bool) -> None:
        self._manifest, self._shape, self._plain_avx2, self._sparse = manifest, manifest.shape, plain_avx2, sparse
        self._graph = GraphBuilder(weights)
        self._stream = ""
        self._update: _Sums | None = None

    def encode(self, encoder: Stack, to_cache: Linear) -> bytes:
        def attend(layer: Attention, given: _Sums, limit: float) -> list[str]:
            bias = self._bias(layer, causal=False)
            (mixed,) = self._graph.add("attend_within", *given[:2], _in_parts(given.affine, 3), "ends", bias)
            return self._graph.add("encode_rows", mixed, limit, outputs=2)

        parts, cache = to_cache.split(2 * self._shape.decoder_layers), self._shape.cache_type
        by_layer = [self._in_heads(*parts[first : first + 2]) for first in range(0, len(parts), 2)]
        memory = self._stack(encoder, attend, min(map(self._limit, by_layer)))
        for number, linear in enumerate(by_layer):
            place, done = ("source", number, "source_slots", "positions"), 1 if number else ["done"]
            self._graph.add(f"remember_{cache}", *self._product(memory, linear), *place, outputs=done)
        inputs = dict.fromkeys(("tokens", "positions", "source_slots", "ends"), "int32")
        return self._graph.finish(inputs | {"source": cache}, {"done": "uint8"})

    def step(self, decoder: Stack, choice: Choice) -> bytes:
        cache, layers = self._shape.cache_type, {"source": 0, "target": 0}

        def attend(layer: Attention, given: _Sums, limit: float) -> list[str]:
            side, lengths = ("target", "positions") if layer.key_value else ("source", "source_lengths")
            place = side, layers[side], f"{side}_slots", lengths
            layers[side] += 1
            terms = self._bias(layer, causal=True), packing.in_padded_heads(layer.value_steps, 0, self._shape.heads)
            return self._graph.add(f"attend_cached_{cache}", *given, *place, *terms, limit, outputs=2)

        rough = _in_blocks(self._before_softmax(choice.rough), padding_bias=NEVER)
        if choice.narrow:
            narrow = _in_blocks(choice.narrow)
            narrowed = self._product(self._stack(decoder, attend, self._limit(narrow)), narrow)
            self._choose(self._activate(narrowed, 1, Activation.NONE, self._limit(rough)), rough, choice)
        else:
            self._choose(self._stack(decoder, attend, self._limit(rough)), rough, choice)
        inputs = dict.fromkeys(STEP_INPUTS, "int32")
        return self._graph.finish(inputs | dict.fromkeys(layers, cache), {"ids": "int64", "scores": "float32"})

    def _stack(self, stack: Stack, attend: Attend, limit: float) -> _Rows:
        """Leaves its result in the stream, and returns that as codes within `limit`."""
        table = packing.in_blocks(stack.table.weights.T, 1)
        by_position = np.zeros((0, table.shape[1]), np.float32) if stack.by_position is None else stack.by_position
        terms = table, stack.table.scales, packing.in_blocks(by_position, 1)
        (self._stream,) = self._graph.add("embed", "tokens", "positions", *terms)
        norms: list[Norm] = []  # in the stream, since the last sublayer
        for stage in stack.stages:
            if isinstance(stage, Norm):
                norms.append(stage)
                continue
            self._update = self._sublayer(stage, norms, attend)
            norms = []
        return self._normalised(norms, None, limit)

    def _sublayer(self, stage: Residual, norms: list[Norm], attend: Attend) -> _Sums:
        layer = stage.sublayer
        if isinstance(layer, Attention):
            first = self._in_heads(layer.query, *(layer.key_value or ()))
        else:
            first = Linear.side_by_side(*map(_in_blocks, layer.expansions))
        given = self._product(self._normalised(norms, stage.norm, self._limit(first)), first)
        if isinstance(layer, FeedForward):
            return self._contract(layer, given)
        weights = packing.in_padded_heads(layer.output.weights, 0, self._shape.heads)
        output = _in_blocks(replace(layer.output, weights=weights))
        return self._product(_Rows(*attend(layer, given, self._limit(output))), output)

    def _normalised(self, in_stream: list[Norm], aside: Norm | None, limit: float) -> _Rows:
        """Adds the update, applies the stream's norms, and returns the codes of `aside`'s result or the stream's."""
        norms, x, rows = [*in_stream, *([aside] if aside else [])], self._stream, None
        if self._update and not norms:
            raise UnknownGraphError("a sublayer has no norm")
        for index, norm in enumerate(norms):
            terms = packing.in_blocks(np.stack([norm.gain, norm.bias]), 1), norm.epsilon, norm.centred, len(norm.gain)
            stays = index < len(in_stream)
            if self._update:
                x, *rows = self._graph.add("add_and_normalise", x, *self._update, *terms, stays, limit, outputs=3)
                self._stream, self._update = x, None
            else:
                (x,), rows = self._graph.add("normalise", x, *terms), None
                self._stream = x if stays else self._stream
        return _Rows(*rows or self._graph.add("encode_rows", x, limit, outputs=2))

    def _contract(self, layer: FeedForward, expanded: _Sums) -> _Sums:
        parts, contract = len(layer.expansions), _in_blocks(layer.contract)
        signed = parts > 1 or layer.activation != Activation.RELU
        if signed or not self._sparse:
            rows = self._activate(expanded, parts, layer.activation, self._limit(contract), signed)
            return self._product(rows, contract, ZERO_POINT * signed)
        rows = self._activate(expanded, parts, layer.activation, math.inf, signed)
        (sums,) = self._graph.add("sparse_product", rows.codes, contract.weights)
        return _Sums(sums, rows.steps, _affine(contract))

    def _activate(self, given: _Sums, parts: int, activation: Activation, limit: float, signed: bool = True) -> _Rows:
        terms = _in_parts(given.affine, parts), int(activation), signed, limit
        return _Rows(*self._graph.add("activate", *given[:2], *terms, outputs=2))

    def _choose(self, rows: _Rows, rough: Linear, choice: Choice) -> None:
        places = RESCORED if choice.narrow else _RESCORED_WITH_NO_PREVIEW
        found: list[Any] = [
            np.zeros((0, places), np.int32),
            np.zeros((0, places), np.float32),
            np.zeros((0, 2), np.float32),
        ]
        for first in range(0, len(rough.scales), _SLICE_TOKENS):
            sums = self._product(rows, rough.columns(slice(first, first + _SLICE_TOKENS)))
            codes, *found = self._graph.add("shortlist", *sums, first, rows.codes, *found, outputs=4)
            rows = _Rows(codes, rows.steps)
        exact = self._before_softmax(choice.exact)
        terms = np.stack([exact.scales, exact.bias, self._ban(len(exact.bias))], 1)
        table = packing.in_blocks(exact.weights.T, 1)
        self._graph.add("rescore", self._stream, *found, table, terms, outputs=["ids", "scores"])

    def _ban(self, vocabulary_size: int) -> Floats:
        ban = np.zeros(vocabulary_size, np.float32)
        ban[list(self._manifest.tokens.banned)] = NEVER
        return ban

    def _before_softmax(self, output: Linear) -> Linear:
        """Where banned tokens' probability is shared out among the rest, they must not count towards its sum."""
        renormalise = self._manifest.tokens.renormalise
        return replace(output, bias=output.bias + self._ban(len(output.bias))) if renormalise else output

    def _product(self, rows: _Rows, linear: Linear, zero_point: int = ZERO_POINT) -> _Sums:
        if self._plain_avx2:
            (sums,) = self._graph.add("avx2_product", rows.codes, packing.panels(linear.weights, zero_point))
        else:
            (sums,) = self._graph.add("MatMulInteger", rows.codes, linear.weights, np.uint8(zero_point), domain="")
        return _Sums(sums, rows.steps, _affine(linear))

    def _limit(self, linear: Linear) -> float:
        return packing.lane_limit(linear.weights) if self._plain_avx2 else math.inf

    def _bias(self, layer: Attention, causal: bool) -> Floats:
        reach = max(self._shape.max_source_tokens, self._shape.max_target_tokens)
        return packing.by_distance(layer.bias, self._shape.heads, reach, causal)

    def _in_heads(self, *parts: Linear) -> Linear:
        joined, heads = Linear.side_by_side(*parts), self._shape.heads
        padded = [
            np.concatenate(
                [packing.in_padded_heads(part, each.ndim - 1, heads) for part in np.split(each, len(parts), -1)], -1
            )
            for each in (joined.weights, joined.scales, joined.bias)
        ]
        return _in_blocks(Linear(*padded))


def _in_blocks(linear: Linear, padding_bias: float = 0) -> Linear:
    scales, bias = packing.in_blocks(linear.scales, 0), packing.in_blocks(linear.bias, 0, fill=padding_bias)
    return Linear(packing.in_blocks(linear.weights, 0, 1), scales, bias)


def _affine(linear: Linear) -> Floats:
    return np.stack([linear.scales, linear.bias])


def _in_parts(affine: Floats, parts: int) -> Floats:
    return np.stack(np.split(affine, parts, 1))
