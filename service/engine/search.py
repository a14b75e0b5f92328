"""Beam search over one sentence. Greedy search is a beam of one.

The rules are those of transformers' `generate` with `early_stopping=True` and `length_penalty=1`, apart from detours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tolka.service.engine.detours import Detours

_REPEAT_TOKENS = 4


@dataclass(frozen=True, slots=True)
class Query:
    """Everything, beside the model, that decides a result."""

    source: tuple[int, ...]
    max_tokens: int  # counting forced tokens and the end token
    beam_size: int = 1
    forced: tuple[int, ...] = ()
    avoid_repeats: bool = False
    detours: bool = False  # whether a beam of one may take them


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without forced and end tokens
    score: float  # log-probability per token
    complete: bool  # False: cut short by max_tokens, or given up
    strayed: bool = False  # the search looked for a detour


class Search:
    def __init__(self, query: Query, end: int) -> None:
        self._query, self._end = query, end
        self._totals = [0.0]
        self._detours = Detours(end) if query.detours and query.beam_size == 1 else None
        self._is_greedy = query.beam_size == 1 and not query.avoid_repeats
        self.beams: list[tuple[int, ...]] = [()]
        self.finished: list[Hypothesis] = []  # best first

    def follow(self, token: int, score: float) -> bool:
        """A shortcut for most steps of a greedy search: take the best candidate, unless there is more to decide."""
        beam, total, query = self.beams[0], self._totals[0] + score, self._query
        if not (self._is_greedy and token != self._end and len(query.forced) <= len(beam) < query.max_tokens - 1):
            return False
        if self._detours and not self._detours.would_pass(len(beam), total, score):
            return False
        self.beams[0], self._totals[0] = (*beam, token), total
        return True

    def advance(self, ids: Sequence[Sequence[int]], scores: Sequence[Sequence[float]]) -> list[int]:
        """Take each beam's candidates. Return the parent of each new beam, or nothing once the search is over."""
        query, length = self._query, len(self.beams[0]) + 1
        if length <= len(query.forced):
            self.beams = [query.forced[:length]]
            return [0]
        is_last = length >= query.max_tokens
        if self._detours:
            if detour := self._detours.instead_of(self.beams[0], self._totals[0], ids[0], scores[0]):
                self.beams, self._totals = [detour[0]], [detour[1]]
                return [0]
            is_last = is_last or self._detours.were_in_vain(self.beams[0], self._totals[0])
        beams, totals, parents = [], [], []
        for rank, (total, parent, token) in enumerate(self._ranked(ids, scores)):
            if token != self._end and not is_last:
                beams.append((*self.beams[parent], token))
                totals.append(total)
                parents.append(parent)
                if len(beams) == query.beam_size:
                    break
            elif rank < query.beam_size:
                self._finish(self.beams[parent], token, total / length)
        self.beams, self._totals = beams, totals
        return parents if len(self.finished) < query.beam_size else []

    def _ranked(self, ids: Sequence[Sequence[int]], scores: Sequence[Sequence[float]]) -> list[tuple[float, int, int]]:
        query = self._query
        considered = len(ids[0]) if query.avoid_repeats else query.beam_size + 1
        ranked = [
            (total + scores[parent][rank], parent, ids[parent][rank])
            for parent, total in enumerate(self._totals)
            for rank in range(considered)
        ]
        if query.avoid_repeats:
            ranked = [each for each in ranked if not _repeats(self.beams[each[1]], each[2])] or ranked
        ranked.sort(key=lambda each: -each[0])
        return ranked

    def _finish(self, beam: tuple[int, ...], token: int, score: float) -> None:
        complete = token == self._end
        strayed = self._detours is not None and self._detours.taken
        tokens = beam if complete else (*beam, token)
        self.finished.append(Hypothesis(tokens[len(self._query.forced) :], score, complete, strayed))
        self.finished.sort(key=lambda hypothesis: -hypothesis.score)
        del self.finished[self._query.beam_size :]


def _repeats(beam: tuple[int, ...], token: int) -> bool:
    run = (*beam[1 - _REPEAT_TOKENS :], token)
    return any(beam[start : start + _REPEAT_TOKENS] == run for start in range(len(beam) - _REPEAT_TOKENS + 1))
