"""The int8 KV cache: attention is bound by memory traffic, and this quarters it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tolka.export.calibration import Sample
from tolka.export.choice import in_parts
from tolka.export.cpu_graphs import CacheScales
from tolka.export.operators import attention_layers
from tolka.model.transformer import Transformer
from tolka.service.manifest import Approximation

_HEADROOM = 1.5  # real text reaches beyond the peaks of random text
_MIN_AGREEMENT = 0.97  # the rest are near ties, which int8 products move as well


def fit_cache(
    model: Transformer, samples: Sequence[Sample], held_out: Sample
) -> tuple[CacheScales | None, Approximation]:
    def scales_of(peaks: list[Tensor]) -> Tensor:
        return torch.stack(peaks).amax(0).clamp(min=1e-6) * _HEADROOM / 127

    scales = CacheScales(
        source=scales_of([sample.source_peaks for sample in samples]),
        target=scales_of([sample.target_peaks for sample in samples]),
    )
    agreement = _agreement(model, scales, held_out)
    record = Approximation(name="int8 KV cache", agreement=agreement, used=agreement >= _MIN_AGREEMENT)
    return scales if record.used else None, record


def _agreement(model: Transformer, scales: CacheScales, sample: Sample) -> float:
    def best_tokens() -> Tensor:
        encoded = model.encode(sample.source, torch.zeros_like(sample.source, dtype=torch.bool))
        states = model.decode(sample.target, encoded, {})[sample.live]
        return torch.cat([model.logits(part).argmax(-1) for part in in_parts(states)])

    exact = best_tokens()
    hooks = []
    for kind, side in (("cross_attention", scales.source), ("self_attention", scales.target)):
        projections = [part for each in attention_layers(model.decoder, kind) for part in (each.key, each.value)]
        for projection, step in zip(projections, side.flatten(1), strict=True):
            hooks.append(
                projection.register_forward_hook(lambda _, __, x, step=step: (x / step).round().clamp(-128, 127) * step)
            )
    try:
        return float((best_tokens() == exact).float().mean())
    finally:
        for hook in hooks:
            hook.remove()
