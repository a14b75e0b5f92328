"""Finds the Transformer in a bundle's graphs. These patterns are what format 1 writes, so they must keep matching."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.conventions import TABLE_LIMIT, WEIGHT_LIMIT
from tolka.service.engine.cpu.fusing.expressions import Op, read_expression
from tolka.service.engine.cpu.fusing.network import (
    Attention,
    Choice,
    FeedForward,
    Floats,
    Linear,
    Network,
    Norm,
    Residual,
    Stack,
    UnknownGraphError,
)
from tolka.service.engine.cpu.layout import Activation

_SIGNED_STEPS = 127  # a signed product's row scale is the row's peak, and its column scales are divided by this
_COMPARED_TOKENS = 4096  # at a time


def read_network(bundle: Bundle) -> Network:
    cache = read_expression(bundle.graph("encode"), "source_cache")
    match cache:
        case Op("QuantizeLinear", [unrounded, step, *_]):
            to_cache, memory = _linear(unrounded)
            to_cache = to_cache.times(1 / step)
        case _:
            to_cache, memory = _linear(cache)
    choice, states = _choice(read_expression(bundle.graph("step"), "scores"))
    decoder = _stack(states)
    if not choice.narrow:
        choice = replace(choice, exact=_finer(choice.exact, decoder.table))
    return Network(_stack(memory), to_cache, decoder, choice)


def _unknown(part: str, found: Any) -> NoReturn:
    raise UnknownGraphError(f"it has {found!r} where {part} was expected")


def _unscaled(x: Any) -> tuple[Any, float]:
    match x:
        case Op("Mul", [inner, ndarray(size=1) as factor]):
            return inner, factor.item()
    return x, 1.0


def _unbiased(x: Any) -> tuple[Any, Floats | None]:
    match x:
        case Op("Add", [inner, ndarray() as bias] | [inner, Op("GatherND", [ndarray() as bias, _])]):
            return inner, bias
    return x, None


def _product(weights: Any, scales: Any, bias: Floats | None = None) -> Linear:
    zeros = np.zeros(weights.shape[1], np.float32)
    return Linear(weights, zeros + scales.ravel(), zeros if bias is None else bias)


def _linear(x: Any) -> tuple[Linear, Any]:
    """With its input as it was before rounding. That is a `Relu` where unsigned codes stand for one."""
    product, bias = _unbiased(x)
    match product:
        case Op("MatMulIntegerToFloat", [codes, ndarray() as weights, _, ndarray() as scales, _]):
            return _rounded(codes, _product(weights, scales, bias))
    _unknown("a product", product)


def _rounded(codes: Any, linear: Linear) -> tuple[Linear, Any]:
    if linear.weights.min() < -WEIGHT_LIMIT or linear.weights.max() > WEIGHT_LIMIT:
        raise UnknownGraphError(f"it has weights beyond {WEIGHT_LIMIT}")
    match codes:
        case Op("QuantizeLinear", [Op("Div", [x, _]), _, _]):
            return replace(linear, scales=linear.scales * np.float32(_SIGNED_STEPS)), x
        case Op("QuantizeLinear", [x, _]):
            return linear, Op("Relu", [x], {})
    _unknown("rounding", codes)


def _norm(x: Any) -> tuple[Norm | None, Any]:
    match x:
        case Op("RMSNormalization", [inner, gain], {"epsilon": epsilon}):
            return Norm(gain, np.zeros_like(gain), epsilon, centred=False), inner
        case Op("LayerNormalization", [inner, gain, bias], {"epsilon": epsilon}):
            return Norm(gain, bias, epsilon, centred=True), inner
    return None, x


def _stack(x: Any) -> Stack:
    stages: list[Residual | Norm] = []
    while True:
        norm, x = _norm(x)
        match x:
            case _ if norm:
                stages.append(norm)
            case Op("Add", [stream, Op("Add" | "MatMulIntegerToFloat") as update]):
                sublayer, given = _sublayer(update)
                norm, given = (None, given) if given is stream else _norm(given)
                if given is not stream:
                    _unknown("the residual stream", given)
                stages.append(Residual(norm, sublayer))
                x = stream
            case _:
                return Stack(*_embedding(x), stages[::-1])


def _embedding(x: Any) -> tuple[Linear, Floats | None]:
    by_position = None
    match x:
        case Op("Add", [x, Op("Gather", [ndarray() as table, at])]):
            first = _unbiased(at)[1]
            by_position = table[0 if first is None else first.item() :]
    x, factor = _unscaled(x)
    match x:
        case Op("Mul", [Op("Gather", [ndarray() as table, _]), Op("Gather", [ndarray() as scales, _])]):
            return _product(table.T, scales).times(factor), by_position
    _unknown("an embedding", x)


def _same_input(*parts: Any) -> tuple[list[Linear], Any]:
    linears, inputs = zip(*map(_linear, parts), strict=True)
    if any(each is not inputs[0] for each in inputs):
        _unknown("one input", inputs)
    return list(linears), inputs[0]


def _sublayer(x: Any) -> tuple[Attention | FeedForward, Any]:
    output, inner = _linear(x)
    ones = np.ones(len(output.weights), np.float32)
    match inner:
        case Op("MultiHeadAttention", [query, key, value, None, _, *bias], {"scale": scale}):
            (query, key, value), given = _same_input(query, key, value)
            return Attention(query.times(scale), (key, value), _bias(*bias), ones, output), given
        case Op("GroupQueryAttention", [projected, new_key, *rest], {"scale": scale}):
            query, given = _linear(projected)
            table, _, *steps = rest[8:] or (None, None)
            key_steps, value_steps = ((ones * each.ravel()).astype(np.float32) for each in steps or (ones, ones))
            key_value = None
            if new_key is None:  # then they come packed with the query
                query, key, value = query.split(3)
                key_value = key.times(np.reciprocal(key_steps)), value.times(np.reciprocal(value_steps))
            return Attention(query.times(key_steps).times(scale), key_value, _bias(table), value_steps, output), given
    factors = [inner]
    match inner:
        case Op("Mul", [Op() as bent, Op() as gated]) if gated.kind != "Sigmoid":
            factors = [bent, gated]
    activation, factors[0] = _activation(factors[0])
    expansions, given = _same_input(*factors)
    return FeedForward(expansions, activation, output), given


def _activation(x: Any) -> tuple[Activation, Any]:
    match x:
        case Op("Relu", [inner]):
            return Activation.RELU, inner
        case Op("Mul", [inner, Op("Sigmoid", [same])]) if same is inner:
            return Activation.SWISH, inner
        case Op("Gelu", [inner], attributes):
            return Activation.GELU_TANH if attributes.get("approximate") == b"tanh" else Activation.GELU, inner
    _unknown("an activation", x)


def _bias(x: Any = None) -> Floats | None:
    match x:
        case None:
            return None
        case Op("Slice", [Op("Slice", [ndarray() as table, *_]), *_]):
            return np.asarray(table[0])
        case Op("Slice", [Op("Gather", [ndarray() as table, _]), *_]):
            return np.asarray(table[:, :, 0].transpose(1, 0, 2))
    _unknown("attention's bias", x)


def _choice(scores: Any) -> tuple[Choice, Any]:
    """Banned tokens are not read here. The manifest names them."""
    match scores:
        case Op("TopK", [Op("Slice", [Op("LogSoftmax", [Op("Concat", [Op("Sub", [banned, level]), *_])]), *_]), _]):
            return _previewed_choice(_unbiased(banned)[0], level)
        case Op("TopK", [Op("LogSoftmax", [logits]) | Op("Add", [Op("LogSoftmax", [logits]), _]), _]):
            unbanned, last_added = _unbiased(logits)
            output, states = _linear(unbanned)
            states, factor = _unscaled(states)
            # The last sum is the output's bias or, where bans come before the softmax, those. Either belongs here.
            bias = output.bias + (0 if last_added is None else last_added)
            output = replace(output.times(factor), bias=bias)
            return Choice(None, output, output), states
    _unknown("the choice of tokens", scores)


def _previewed_choice(logits: Any, level: Any) -> tuple[Choice, Any]:
    dots, bias = _unbiased(logits)
    match dots, level:
        case (
            Op("Mul", [Op("MatMul", [Op("Gather", [table, _]), scaled_states]), Op("Gather", [scales, _])]),
            Op("ReduceMean", [Op("Sub", [_, Op("TopK", [Op("Mul", [previewed, Op("Mul", [_, unit])]), _])]), _]),
        ):
            match previewed:
                case Op("GatherElements", [Op("MatMulInteger", [codes, ndarray() as weights, _]), _]):
                    states, factor = _unscaled(scaled_states)
                    rough, narrowed = _rounded(codes, _product(weights[:, : len(table)], unit))
                    return Choice(_linear(narrowed)[0], rough, _product(table.T, scales * factor, bias)), states
    _unknown("the output preview", dots)


def _finer(output: Linear, table: Linear) -> Linear:
    """An output layer that is tied to the embeddings is in the bundle twice, and the table has twice the steps."""
    if output.weights.shape != table.weights.shape:
        return output
    for first in range(0, len(table.scales), _COMPARED_TOKENS):
        coarse, fine = (each.weights[:, first : first + _COMPARED_TOKENS].astype(np.int16) for each in (output, table))
        if np.abs(coarse * TABLE_LIMIT - fine * WEIGHT_LIMIT).max() > (TABLE_LIMIT + WEIGHT_LIMIT) // 2 + 1:
            return output
    return Linear(table.weights, output.scales * np.float32(WEIGHT_LIMIT / TABLE_LIMIT), output.bias)
