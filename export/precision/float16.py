"""float16 for the large weights and their products. Norms, the residual stream and the scores stay float32."""

import copy
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from tolka.export.calibration.samples import Sample
from tolka.export.graphs.projections import Projections
from tolka.model.transformer import FeedForward, Transformer
from tolka.service.errors import SetupError

_LARGEST = torch.finfo(torch.float16).max
_WIDTH_MULTIPLE = 8


def halve(model: Transformer) -> tuple[Transformer, Projections]:
    """A copy of the model, and its projections. Tied weights stay tied."""
    originals = nn.ModuleList([model, Projections(model)])
    halved = [*_halved_products(model, originals), model.embedding]
    weights = {id(each): nn.Parameter(each.half()) for module in halved for each in module.parameters()}
    copies = copy.deepcopy(originals, weights)  # it takes these as already copied
    for module in copies.modules():
        if isinstance(module, nn.Linear):
            module.register_forward_pre_hook(lambda linear, inputs: inputs[0].to(linear.weight.dtype))
        elif isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _, __, vectors: vectors.float())
    _widen(cast(Transformer, copies[0]))
    return cast(Transformer, copies[0]), cast(Projections, copies[1])


def check_range(model: Transformer, sample: Sample) -> float:
    """The largest number that float16 would have to hold, as a share of the largest that it can.

    This is measured in float32. Running the graphs would not show an overflow, because onnxruntime's CPU provider
    computes most float16 operators in float32.
    """
    peaks = [model.embedding.weight.abs().max()]

    def watch(_: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        peaks.extend(each.abs().max() for each in (*inputs, output))

    def watch_input(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peaks.append(inputs[0].abs().max())

    hooks = [each.register_forward_hook(watch) for each in _halved_products(model, model)]
    hooks += [each.register_forward_pre_hook(watch_input) for each in _kept_products(model)]
    try:
        model(sample.source, torch.zeros_like(sample.source, dtype=torch.bool), sample.target)
    finally:
        for hook in hooks:
            hook.remove()
    peak = float(torch.stack(peaks).max())
    if not peak < _LARGEST:
        raise SetupError(
            f"The model's activations reach {peak:.3g}, more than float16 holds, so no bundle was written. "
            "Use --precision float32."
        )
    return peak / _LARGEST


def _widen(model: Transformer) -> None:
    """Add tokens that never score, until the output layer has a width that tensor cores take at full speed."""
    size, output = model.config.vocabulary_size, model.output
    if spare := -size % _WIDTH_MULTIPLE:
        bias = output.bias if model.config.output_bias else output.weight.new_zeros(size)
        output.bias = nn.Parameter(nn.functional.pad(bias, (0, spare), value=-_LARGEST / 4))
        output.weight.data = nn.functional.pad(output.weight, (0, 0, 0, spare))  # a tied table grows with it
        model.config = replace(model.config, vocabulary_size=size + spare, output_bias=True)


def _kept_products(model: Transformer) -> list[nn.Linear]:
    """T5, known by its norm, was trained in bfloat16, and its feed-forward output is beyond float16's range."""
    is_t5 = model.config.norm == "rms"
    return [each.contract for each in model.modules() if isinstance(each, FeedForward) and is_t5]


def _halved_products(model: Transformer, within: nn.Module) -> list[nn.Linear]:
    kept = _kept_products(model)
    return [each for each in within.modules() if isinstance(each, nn.Linear) and each not in kept]
