"""Finds the cross-attention heads that follow words. A token copied from the source shows where they should look."""

import torch

from tolka.export.calibration.samples import Sample

_HEADS = 4
_MIN_COPIES = 20


def alignment_heads(sample: Sample, end: int) -> tuple[tuple[int, int], ...]:
    same = sample.written[:, :, None] == sample.source[:, None, :]
    copied = same & ((same.sum(-1) == 1) & sample.live & (sample.written != end))[:, :, None]
    hits = torch.einsum("btlhs,bts->lh", sample.attention, copied.float())
    layers, heads = hits.shape
    if copied.sum() < _MIN_COPIES:  # no evidence: the last layer but one aligns best in most translation models
        return tuple((max(layers - 2, 0), head) for head in range(heads))
    best = hits.flatten().topk(min(_HEADS, hits.numel()))
    good = best.indices[best.values >= best.values[0] / 2]
    return tuple(divmod(index, heads) for index in good.tolist())
