"""A cheap preview of the output layer picks a few candidates, which alone are then scored exactly.

The output layer is up to half of a step's work. A plain low-rank copy of it misses the best token too often; one that
is accurate in the directions that decoder states really take rarely does.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn

from tolka.export.calibration.samples import Steps
from tolka.export.graphs.choice import ExactChoice, ban_of, in_parts
from tolka.export.rounding import round_whole
from tolka.model.transformer import Transformer
from tolka.service.engine.conventions import CANDIDATES, NEVER, RESCORED
from tolka.service.manifest import Approximation, SpecialTokens

# Real text is harder than the random sentences that we measure on, above all within rare words. So there, a best token
# counts as found only if it is well inside those that are rescored.
_SAFELY_FOUND = RESCORED // 4
_BLOCK = 32  # tokens
_RANK_STEP = 32
_MIN_AGREEMENT = 0.997
_MAX_SCORE_ERROR = 0.1
_SCORED_PARTS = 4
_MIN_VOCABULARY = 4 * RESCORED * _BLOCK


def _linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias is not None, device="meta")
    layer.weight = nn.Parameter(weight.float().contiguous())
    if bias is not None:
        layer.bias = nn.Parameter(bias.float().contiguous())
    return layer


class PreviewedChoice(nn.Module):
    def __init__(self, model: Transformer, tokens: SpecialTokens, narrow: Tensor, widen: Tensor) -> None:
        """`narrow` is (rank, width + 1), with the bias last; `widen` is (vocabulary, rank)."""
        super().__init__()
        self.vocabulary_size, self.output_scale = len(widen), model.config.output_scale
        self.table = model.output.weight
        self.narrow = _linear(narrow[:, :-1], narrow[:, -1] if model.config.output_bias else None)
        self.widen = _linear(torch.cat([widen, widen.new_zeros(-len(widen) % _BLOCK, widen.shape[1])]))
        padded = self.widen.out_features
        self.bias = model.output.bias
        self.ban = nn.Buffer(nn.functional.pad(ban_of(model, tokens), (0, padded - len(widen)), value=NEVER))
        self.ids_by_block = nn.Buffer(torch.arange(padded).view(-1, _BLOCK))
        self.firsts = _linear(widen[::_BLOCK])  # cheaper than picking them out of `widen`'s product
        self.half_step = float(round_whole(widen.numpy())[1]) / 2

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        narrowed = self.narrow(states)
        rough = self.widen(narrowed)
        # The best tokens are all in the best blocks, and a block's maximum is far cheaper than a ranking.
        peaks = rough.unflatten(1, (-1, _BLOCK)).amax(-1)
        blocks = peaks.topk(RESCORED).indices  # best first, so that the next ranking rejects most at a glance
        nearby = nn.functional.embedding(blocks, self.ids_by_block).flatten(1)
        previewed, places = rough.gather(1, nearby).topk(RESCORED, sorted=False)
        ids = nearby.gather(1, places)

        known = ids.clamp(max=self.vocabulary_size - 1)
        logits = (nn.functional.embedding(known, self.table) @ (states * self.output_scale)[:, :, None]).squeeze(-1)
        logits = logits if self.bias is None else logits + self.bias[known]

        # For the rest of the softmax's sum, a block is its peak, and its first token taken for all its others.
        cutoff, firsts = previewed.amin(-1, keepdim=True), self.firsts(narrowed)
        unscored_peaks = torch.where(peaks < cutoff, peaks, NEVER)
        rounding_error = narrowed.norm(dim=-1, keepdim=True) * self.half_step  # the two products round differently
        is_typical = firsts < torch.minimum(peaks - rounding_error, cutoff)
        others = torch.where(is_typical, firsts + math.log(_BLOCK - 1), NEVER)
        level = (logits - previewed).mean(-1, keepdim=True)
        everything = torch.cat([logits + self.ban[ids] - level, unscored_peaks, others], 1)
        scores, best = everything.log_softmax(-1)[:, :RESCORED].topk(CANDIDATES)
        return ids.gather(1, best), scores


def fit_preview(
    model: Transformer, tokens: SpecialTokens, seen: Steps, unseen: Steps
) -> tuple[PreviewedChoice | None, Approximation | None]:
    """The preview of the lowest rank that agrees well enough on `unseen`, if any rank that saves work does."""
    config = model.config
    if config.vocabulary_size < _MIN_VOCABULARY or config.width < 2 * _RANK_STEP:
        return None, None
    bias = model.output.bias if config.output_bias else torch.zeros(config.vocabulary_size)
    weight = torch.cat([model.output.weight * config.output_scale, bias[:, None]], 1)
    weight = weight - weight.mean(0)  # softmax ignores what all scores share
    states, held_out = (nn.functional.pad(each.states, (0, 1), value=config.output_bias) for each in (seen, unseen))
    narrow, widen = _factorise(weight, states, seen.contenders)
    ranks = range(_RANK_STEP, config.width * 5 // 8 + 1, _RANK_STEP)

    @cache
    def agreement(rank: int) -> float:
        return _safely_found(*_cut_to(rank, narrow, widen), held_out, unseen.contenders[:, 0])

    rank = ranks[bisect_left(ranks, _MIN_AGREEMENT, hi=len(ranks) - 1, key=agreement)]
    preview = PreviewedChoice(model, tokens, *_cut_to(rank, narrow, widen))
    error = _score_error(preview, ExactChoice(model, tokens), in_parts(held_out[:, :-1])[:_SCORED_PARTS])
    used = agreement(rank) >= _MIN_AGREEMENT and error <= _MAX_SCORE_ERROR
    name = f"output preview of rank {rank}"
    return preview if used else None, Approximation(name=name, agreement=agreement(rank), score_error=error, used=used)


def _cut_to(rank: int, narrow: Tensor, widen: Tensor) -> tuple[Tensor, Tensor]:
    """`widen` is rounded as the int8 pass will, with one scale. A rotation keeps any component from dominating that."""
    rotation = torch.linalg.qr(torch.randn(rank, rank, generator=torch.Generator().manual_seed(0))).Q
    values, scale = round_whole((widen[:, :rank] @ rotation).detach().numpy())
    return rotation.T @ narrow[:rank], torch.from_numpy(values * scale)


def _safely_found(narrow: Tensor, widen: Tensor, states: Tensor, best: Tensor) -> float:
    places = []
    for part, wanted in zip(in_parts(states @ narrow.T), in_parts(best), strict=True):
        rough = part @ widen.T
        places.append((rough > rough.gather(1, wanted[:, None])).sum(1, dtype=torch.int32))
    return float((torch.cat(places) < _SAFELY_FOUND).float().mean())


def _score_error(preview: PreviewedChoice, exact: ExactChoice, parts: Sequence[Tensor]) -> float:
    """Beam search compares log-probabilities across rows, so their level matters too."""
    return float(torch.cat([preview(part)[1][:, 0] - exact(part)[1][:, 0] for part in parts]).abs().mean())


def _factorise(weight: Tensor, states: Tensor, contenders: Tensor) -> tuple[Tensor, Tensor]:
    """`widen @ narrow` is `weight`, with the components that matter most on such states first."""
    moments = (states.T @ states).double() / len(states)
    colour = torch.linalg.cholesky(moments + torch.eye(len(moments)) * moments.diag().mean() * 1e-4)
    whitened = weight @ colour.float()
    emphasised = whitened * (contenders.flatten().bincount(minlength=len(weight)) + 1)[:, None] ** 0.25
    strengths, directions = (each.flip(-1) for each in torch.linalg.eigh((emphasised.T @ emphasised).double()))
    balance = strengths.clamp(min=1e-12) ** 0.25  # int8 rounds both factors, so they share the range evenly
    narrow = torch.linalg.solve_triangular(colour.T, directions, upper=True) * balance
    return narrow.T.float(), whitened @ (directions / balance).float()
