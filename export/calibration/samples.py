"""What the model does at work, learnt with no corpus: it decodes random sources drawn from its own vocabulary."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka.export.graphs.choice import ExactChoice
from tolka.model.attention import Attention, Cache, CrossAttend, scaled_dot_product
from tolka.model.checkpoint import Checkpoint
from tolka.service.engine.conventions import CANDIDATES

_ROWS_OF_A_WAIT = 16
_ENDED_SHARE = 1 / 8  # of a batch, before leaving those rows out saves more than copying the caches costs


class Steps(NamedTuple):
    states: Tensor  # (steps, width)
    contenders: Tensor  # (steps, candidates): the best tokens, best first


@dataclass(frozen=True)
class Sample:
    """A batch of equally long sources, decoded. It keeps all that is measured later, since a pass is slow."""

    source: Tensor  # (batch, source)
    memory: Tensor  # (batch, source, width): the encoder's output
    target: Tensor  # (batch, target): the decoder's inputs
    written: Tensor  # (batch, target): its outputs
    states: Tensor  # (batch, target, width)
    contenders: Tensor  # (batch, target, candidates)
    attention: Tensor  # (batch, target, layers, heads, source)
    live: Tensor  # (batch, target): false after the end token
    source_peaks: Tensor  # (key or value of each layer, heads, head_dim): the largest magnitudes
    target_peaks: Tensor


def live_steps(*samples: Sample) -> Steps:
    return Steps(
        torch.cat([sample.states[sample.live] for sample in samples]),
        torch.cat([sample.contenders[sample.live] for sample in samples]),
    )


@dataclass
class _Watching(CrossAttend):
    """Keeps each layer's latest weights."""

    weights: dict[Attention, Tensor] = field(default_factory=dict)

    def __call__(self, layer: Attention, x: Tensor) -> Tensor:
        if layer not in self.cache:  # contiguous, or each step's products would copy them
            key, value = (layer.split_heads(project(self.memory)).contiguous() for project in (layer.key, layer.value))
            self.cache[layer] = key, value
        query = layer.split_heads(layer.query(x))
        mixed, self.weights[layer] = scaled_dot_product(query, *self.cache[layer], self.bias, layer.scale)
        return mixed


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


def decode_samples(
    checkpoint: Checkpoint,
    sizes: Sequence[tuple[int, int]],
    random: np.random.Generator,
    past_end: bool,
    report: Callable[[str], None] = lambda line: None,
) -> list[Sample]:
    """`sizes` are (sentences, tokens). Unless `past_end`, a row's steps after its end token may be left blank.

    Two batches run at a time, each on half the threads, since a step's products are too small to share out well.
    """
    batches = [random_sources(checkpoint, count, length, random) for count, length in sizes]
    threads, abandoned = torch.get_num_threads(), Event()
    pool = ThreadPoolExecutor(min(2, threads), initializer=torch.set_num_threads, initargs=(max(1, threads // 2),))
    try:
        # The slowest go first, so that both threads finish together. A step of few rows waits for the weights.
        order = sorted(range(len(sizes)), key=lambda at: -(sizes[at][0] + _ROWS_OF_A_WAIT) * sizes[at][1])
        samples = {at: pool.submit(_decode, checkpoint, *batches[at], past_end, abandoned) for at in order}
        for number, _ in enumerate(as_completed(samples.values()), 1):
            report(f"Decoded batch {number} of {len(samples)}")
        return [samples[at].result() for at in range(len(sizes))]
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


@torch.no_grad()
def _decode(checkpoint: Checkpoint, source: Tensor, forced: Tensor, past_end: bool, abandoned: Event) -> Sample:
    model, tokens, config = checkpoint.model, checkpoint.tokens, checkpoint.model.config
    count, length = source.shape
    choice = ExactChoice(model, tokens)
    memory = model.encode(source, torch.zeros_like(source, dtype=torch.bool)).memory
    watching = _Watching(memory, torch.zeros(()))
    cache: Cache = {}
    ids = torch.full((count, 1 + length), tokens.end)
    ids[:, 0] = tokens.start
    states = torch.zeros(count, length, config.width)
    contenders = torch.zeros(count, length, CANDIDATES, dtype=torch.int64)
    attention = torch.zeros(count, length, config.decoder_layers, config.heads, length)
    rows, target_peaks = torch.arange(count), []
    for position in range(length):
        states[rows, position] = latest = model.decode(ids[rows, position, None], watching, cache)[:, 0]
        contenders[rows, position] = best = choice(latest)[0]
        attention[rows, position] = torch.stack([*watching.weights.values()], 1)[:, :, :, 0]
        ids[rows, position + 1] = torch.where(forced[rows, position] >= 0, forced[rows, position], best[:, 0])
        target_peaks.append(_peaks(cache, position))
        if position == 0:
            source_peaks = _peaks(watching.cache)
        going = (ids[rows, 1 : position + 2] != tokens.end).all(1) | past_end
        if not going.any() or abandoned.is_set():
            break
        if going.float().mean() <= 1 - _ENDED_SHARE:
            rows = rows[going]
            for side in (cache, watching.cache):
                for layer, (key, value) in side.items():
                    side[layer] = key[going], value[going]
    target, written = ids[:, :-1], ids[:, 1:]
    ended = written == tokens.end
    live = ended.cumsum(1) - ended.long() == 0
    peaks = source_peaks, torch.stack(target_peaks).amax(0)
    return Sample(source, memory, target, written, states, contenders, attention, live, *peaks)


def _peaks(cache: Cache, first_position: int = 0) -> Tensor:
    return torch.stack([part[:, :, first_position:].abs().amax((0, 2)) for pair in cache.values() for part in pair])
