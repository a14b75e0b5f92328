"""The int8 KV cache: attention is bound by memory traffic, and this quarters it."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tolka.export.calibration.samples import Sample
from tolka.export.graphs.choice import ExactChoice, in_parts
from tolka.export.graphs.operators import attention_layers
from tolka.model.attention import Attention, CrossAttend
from tolka.model.transformer import Transformer
from tolka.service.manifest import Approximation, SpecialTokens

_HEADROOM = 1.5  # real text reaches beyond the peaks of random text
_MIN_AGREEMENT = 0.97  # the rest are near ties, which int8 products move as well
_CHECKED_SENTENCES = 40  # about a thousand steps, which tell the agreement to half a per cent


def fit_cache(
    model: Transformer, tokens: SpecialTokens, samples: Sequence[Sample], held_out: Sample
) -> tuple[Transformer | None, Approximation]:
    """An equivalent model whose decoder's keys and values fit int8, if rounding them changes little."""
    in_steps = copy.deepcopy(model, {id(each): each for each in model.parameters()})  # it shares what it leaves alone
    for kind, peaks in (
        ("cross_attention", [sample.source_peaks for sample in samples]),
        ("self_attention", [sample.target_peaks for sample in samples]),
    ):
        steps = torch.stack(peaks).amax(0).flatten(1).clamp(min=1e-6) * _HEADROOM / 127
        for layer, keys, values in zip(attention_layers(in_steps.decoder, kind), steps[::2], steps[1::2], strict=True):
            _count_in_steps(layer, keys, values)
    same = _keeps_best_token_if_rounded(in_steps, tokens, held_out)
    agreement = float(same.float().mean())
    record = Approximation(name="int8 KV cache", agreement=agreement, used=agreement >= _MIN_AGREEMENT)
    return in_steps if record.used else None, record


def _count_in_steps(layer: Attention, key_steps: Tensor, value_steps: Tensor) -> None:
    """Each channel is divided by its step. The queries and the output's weights make up for it."""
    for projection, factors in ((layer.query, key_steps), (layer.key, 1 / key_steps), (layer.value, 1 / value_steps)):
        projection.weight = nn.Parameter(projection.weight * factors[:, None])
        if projection.bias is not None:
            projection.bias = nn.Parameter(projection.bias * factors)
    layer.output.weight = nn.Parameter(layer.output.weight * value_steps)


def _keeps_best_token_if_rounded(model: Transformer, tokens: SpecialTokens, sample: Sample) -> Tensor:
    target, memory, live, contenders = (
        each[:_CHECKED_SENTENCES] for each in (sample.target, sample.memory, sample.live, sample.contenders)
    )
    hooks = [
        projection.register_forward_hook(lambda _, __, x: x.round().clamp(-128, 127))
        for layer in model.decoder.modules()
        if isinstance(layer, Attention)
        for projection in (layer.key, layer.value)
    ]
    try:
        states = model.decode(target, CrossAttend(memory, torch.zeros(())), {})[live]
    finally:
        for hook in hooks:
            hook.remove()
    choice = ExactChoice(model, tokens)
    best = torch.cat([choice.log_probabilities(part).argmax(-1) for part in in_parts(states)])
    return best == contenders[live][:, 0]
