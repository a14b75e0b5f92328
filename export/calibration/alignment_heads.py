"""Finds the cross-attention heads that follow words. A token copied from the source shows where they should look."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tolka.export.calibration.samples import Sample
from tolka.model.attention import Attention, CrossAttend, scaled_dot_product
from tolka.model.transformer import Transformer

_HEADS = 4
_MIN_COPIES = 20


class _Watching(CrossAttend):
    weights: list[Tensor]

    def __call__(self, layer: Attention, x: Tensor) -> Tensor:
        mixed = super().__call__(layer, x)
        query = layer.split_heads(layer.query(x))
        self.weights.append(scaled_dot_product(query, *self.cache[layer], self.bias, layer.scale)[1])
        return mixed


def alignment_heads(model: Transformer, samples: Sequence[Sample], end: int) -> tuple[tuple[int, int], ...]:
    config = model.config
    hits, copies = torch.zeros(config.decoder_layers, config.heads), 0
    for sample in samples:
        encoded = model.encode(sample.source, torch.zeros_like(sample.source, dtype=torch.bool))
        watching = _Watching(encoded.memory, encoded.bias)
        watching.weights = []
        model.decode(sample.target, watching, {})
        same = sample.written[:, :, None] == sample.source[:, None, :]
        copied = same & ((same.sum(-1) == 1) & sample.live & (sample.written != end))[:, :, None]
        hits += torch.einsum("lbhts,bts->lh", torch.stack(watching.weights), copied.float())
        copies += int(copied.sum())
    if copies < _MIN_COPIES:  # no evidence: the last layer but one aligns best in most translation models
        return tuple((max(config.decoder_layers - 2, 0), head) for head in range(config.heads))
    best = hits.flatten().topk(min(_HEADS, hits.numel()))
    good = best.indices[best.values >= best.values[0] / 2]
    return tuple(divmod(index, config.heads) for index in good.tolist())
