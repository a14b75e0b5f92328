"""The seam between scheduling and a device: a pool of rows, each holding one hypothesis's keys and values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

_ENCODER_RUN_COST_TOKENS = 12  # padding is worth avoiding once it costs more than another run

Ints = NDArray[np.int32]
Candidates = tuple[NDArray[np.int64], NDArray[np.float32]]
"""Token ids and their log-probabilities, both (batch, CANDIDATES), best first."""
Offer = tuple[list[int], list[float]]  # one row of those


class Offers:
    """A step's candidates as Python's numbers. Most rows need only their best, so the rest wait to be asked for."""

    def __init__(self, candidates: Candidates) -> None:
        self._ids, self._scores = candidates
        self.best_ids: list[int] = self._ids[:, 0].tolist()
        self.best_scores: list[float] = self._scores[:, 0].tolist()

    def at(self, row: int) -> Offer:
        return self._ids[row].tolist(), self._scores[row].tolist()


class RowCopy(NamedTuple):
    origin: int
    destination: int
    target_tokens: int
    source_tokens: int  # 0: the destination already holds this source
    shared_tokens: int = 0  # the first so many of the target's are there already too, and may be left out


class Pool(Protocol):
    """Live rows are always 0 to batch - 1."""

    @property
    def rows(self) -> int: ...

    def write_sources(self, first_row: int, sources: Sequence[Sequence[int]]) -> None:
        """Encode sources into consecutive rows. A pool that pads them does best if they are sorted by length."""

    def copy_rows(self, copies: Sequence[RowCopy]) -> None:
        """No origin is also a destination."""

    def step(self, tokens: Ints, positions: Ints, source_lengths: Ints) -> Candidates:
        """Append one token to each live row, and rank what may follow it."""


def alike_runs(first_row: int, sources: Sequence[Sequence[int]]) -> Iterator[tuple[int, Sequence[Sequence[int]]]]:
    """Neighbours to pad and encode together, each with its first row."""
    start = 0
    for end in range(1, len(sources) + 1):
        if end == len(sources) or abs(len(sources[start]) - len(sources[end])) > _ENCODER_RUN_COST_TOKENS:
            yield first_row + start, sources[start:end]
            start = end


def pad(sources: Sequence[Sequence[int]]) -> dict[str, Ints]:
    """The encode graph's inputs."""
    lengths = np.array([len(source) for source in sources], np.int32)
    ids = np.zeros((len(sources), lengths.max()), np.int32)
    for row, source in zip(ids, sources, strict=True):
        row[: len(source)] = source
    return {"ids": ids, "lengths": lengths}
