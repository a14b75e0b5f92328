"""How wrong the Transformer is: on the true next token, and when it is left to write by itself."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tolka.model.attention import Cache
from tolka.model.training.batches import IGNORED, Batch, Example, as_batch, by_length
from tolka.model.transformer import Transformer
from tolka.service.manifest import SpecialTokens

_JUDGED_TOKENS = 2048


def summed_loss(model: Transformer, batch: Batch, smoothing: float = 0.0) -> Tensor:
    """One pass scores every position, since the causal mask keeps each from seeing its own answer.

    Label smoothing spreads a share of each label over the whole vocabulary, so that no token is learned as certain.
    """
    states = model.decode(batch.inputs, model.encode(batch.source, batch.padding), {})
    counted = batch.labels != IGNORED  # the output layer is the costliest, and padding need not go through it
    logits = model.logits(states[counted])
    return torch.nn.functional.cross_entropy(logits, batch.labels[counted], reduction="sum", label_smoothing=smoothing)


@torch.no_grad()
def mean_loss(model: Transformer, examples: Sequence[Example]) -> float:
    model.eval()
    device = model.embedding.weight.device
    total = sum(summed_loss(model, as_batch(group, device)).item() for group in by_length(examples, _JUDGED_TOKENS))
    return total / sum(len(each.target) for each in examples)


@torch.no_grad()
def written(model: Transformer, examples: Sequence[Example], tokens: SpecialTokens) -> list[list[int]]:
    """Each one's translation, by greedy search."""
    model.eval()
    device, found = model.embedding.weight.device, dict[Example, list[int]]()
    for group in by_length(examples, _JUDGED_TOKENS // 2):
        batch, cache = as_batch(group, device), Cache()
        source = model.encode(batch.source, batch.padding)
        last = torch.tensor([each.forced for each in group], device=device)
        rows, most = last[:, :0], model.config.max_positions - last.shape[1]
        for _ in range(min(2 * max(len(each.target) for each in group) + 8, most)):
            logits = model.logits(model.decode(last, source, cache)[:, -1])
            logits[:, list(tokens.banned)] = -torch.inf
            rows = torch.cat([rows, last := logits.argmax(-1, keepdim=True)], 1)
            if (rows == tokens.end).any(1).all():
                break
        for example, row in zip(group, rows.tolist(), strict=True):
            found[example] = row[: [*row, tokens.end].index(tokens.end)]
    return [found[each] for each in examples]
