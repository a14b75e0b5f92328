"""What the model does at work, learnt with no corpus: it decodes random sources drawn from its own vocabulary."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tolka.export.graphs.choice import ExactChoice
from tolka.model.attention import Cache, CrossAttend
from tolka.model.checkpoint import Checkpoint


@dataclass(frozen=True)
class Sample:
    """A batch of equally long sources, decoded for a fixed number of steps."""

    source: Tensor  # (batch, source)
    target: Tensor  # (batch, target): the decoder's inputs
    written: Tensor  # (batch, target): its outputs
    states: Tensor  # (batch, target, width)
    live: Tensor  # (batch, target): false after the end token
    source_peaks: Tensor  # (key or value of each layer, heads, head_dim): the largest magnitudes
    target_peaks: Tensor


def random_sources(
    checkpoint: Checkpoint, count: int, length: int, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Sources of `length` tokens, in random language pairs, and each one's forced target tokens, padded with -1."""
    weights = checkpoint.tokenizer.unigram_weights()
    ids = random.choice(len(weights), (count, length), p=weights / weights.sum())
    ids[:, -1] = checkpoint.tokens.end
    forced = np.full_like(ids, -1)
    sources, targets = checkpoint.languages.sources, checkpoint.languages.targets
    for row in range(count):
        source, target = sources[random.integers(len(sources))], targets[random.integers(len(targets))]
        prefix = (target.source_prefix + source.source_prefix)[: length - 1]
        ids[row, : len(prefix)] = prefix
        forced[row, : len(target.target_prefix)] = target.target_prefix
    return torch.from_numpy(ids), torch.from_numpy(forced)


def decode_sample(checkpoint: Checkpoint, count: int, length: int, random: np.random.Generator) -> Sample:
    model, tokens = checkpoint.model, checkpoint.tokens
    source, forced = random_sources(checkpoint, count, length, random)
    choice = ExactChoice(model, tokens)
    encoded: CrossAttend = model.encode(source, torch.zeros_like(source, dtype=torch.bool))
    cache: Cache = {}
    ids, states = [torch.full((count,), tokens.start)], []
    for position in range(length):
        states.append(model.decode(ids[-1][:, None], encoded, cache)[:, 0])
        best = choice.log_probabilities(states[-1]).argmax(-1)
        ids.append(torch.where(forced[:, position] >= 0, forced[:, position], best))
    written = torch.stack(ids[1:], 1)
    ended = written == tokens.end
    live = ended.cumsum(1) - ended.long() == 0
    return Sample(
        source, torch.stack(ids[:-1], 1), written, torch.stack(states, 1), live, _peaks(encoded.cache), _peaks(cache)
    )


def _peaks(cache: Cache) -> Tensor:
    return torch.stack([part.abs().amax((0, 2)) for pair in cache.values() for part in pair])
