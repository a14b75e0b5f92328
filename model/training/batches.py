"""Examples of like length are trained on together, so that little time goes to padding."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100  # a label that is not to be learned


class Example(NamedTuple):
    source: tuple[int, ...]  # with its prefix and the end token
    forced: tuple[int, ...]  # what the decoder is always given: its start token, and any that names a language
    target: tuple[int, ...]  # with the end token

    @property
    def tokens(self) -> int:
        return len(self.source) + len(self.target)


class Batch(NamedTuple):
    source: Tensor
    padding: Tensor
    inputs: Tensor
    labels: Tensor


def as_batch(examples: Sequence[Example], device: torch.device) -> Batch:
    """Teacher forcing: the decoder is fed the true translation, one place behind the labels that it must predict."""

    def padded(rows: list[Sequence[int]], value: int) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value).to(device)

    source = padded([each.source for each in examples], IGNORED)
    inputs = padded([(*each.forced, *each.target[:-1]) for each in examples], 0)
    labels = padded([(*[IGNORED] * (len(each.forced) - 1), *each.target) for each in examples], IGNORED)
    return Batch(source.clamp(min=0), source == IGNORED, inputs, labels)


def by_length(examples: Sequence[Example], budget: int) -> list[list[Example]]:
    """Each group has at most `budget` tokens with its padding, unless one example alone has more."""
    groups: list[list[Example]] = []
    source = target = 0
    for each in sorted(examples, key=lambda each: (len(each.target), len(each.source))):
        source, target = max(source, len(each.source)), max(target, len(each.target))
        if not groups or (len(groups[-1]) + 1) * (source + target) > budget:
            groups.append([])
            source, target = len(each.source), len(each.target)
        groups[-1].append(each)
    return groups


def endless(examples: Sequence[Example], budget: int, seed: int) -> Iterator[list[Example]]:
    """Epoch after epoch, each in an order of its own."""
    for epoch in count():
        shuffler = random.Random(f"{seed} {epoch}")
        groups = by_length(shuffler.sample(examples, len(examples)), budget)
        yield from shuffler.sample(groups, len(groups))
