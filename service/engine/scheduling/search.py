"""The search for one sentence's translation.

The rules are those of transformers' `generate` with `early_stopping=True` and `length_penalty=1`, apart from detours.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from tolka.service.engine.pool import Offer, Offers
from tolka.service.engine.scheduling.detours import Detours
from tolka.service.quirks import DetourLevels

_REPEAT_TOKENS = 4


class Query(NamedTuple):
    """Everything, beside the model, that decides a result."""

    source: tuple[int, ...]
    max_tokens: int  # counting forced tokens and the end token
    beam_size: int = 1
    forced: tuple[int, ...] = ()
    avoid_repeats: bool = False
    detours: DetourLevels | None = None  # for a greedy search


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without forced and end tokens
    score: float  # log-probability per token
    complete: bool  # False: cut short by max_tokens, or given up
    strayed: bool = False  # the search looked for a detour


class Search(ABC):
    def __init__(self, query: Query, end: int) -> None:
        self._query, self._end = query, end
        self.beams: list[list[int]] = [[]]  # the tokens written so far
        self.finished: list[Hypothesis] = []  # best first

    @abstractmethod
    def advance(self, offers: Offers, rows: list[int]) -> list[int]:
        """Beam `i` is offered row `rows[i]`. Returns each new beam's parent's row, or none once all is over.

        If it returns `rows` itself, its beams are the same lists as before.
        """

    def _finish(self, beam: list[int], token: int, total: float, strayed: bool = False) -> None:
        complete = token == self._end
        tokens = (*beam[len(self._query.forced) :], *[token] * (not complete))
        self.finished.append(Hypothesis(tokens, total / (len(beam) + 1), complete, strayed))
        self.finished.sort(key=attrgetter("score"), reverse=True)
        del self.finished[self._query.beam_size :]


def start_search(query: Query, end: int) -> Search:
    return (_Greedy if query.beam_size == 1 and not query.avoid_repeats else _Beams)(query, end)


class _Greedy(Search):
    """A beam of one, at a tenth of the cost."""

    def __init__(self, query: Query, end: int) -> None:
        super().__init__(query, end)
        self._beam, self._total, self._detours = self.beams[0], 0.0, Detours(end, query.detours)
        self._forced, self._longest = len(query.forced), query.max_tokens - 1

    def advance(self, offers: Offers, rows: list[int]) -> list[int]:
        beam, detours, row = self._beam, self._detours, rows[0]
        length, token, score = len(beam), offers.best_ids[row], offers.best_scores[row]
        if length < self._forced:
            beam.append(self._query.forced[length])
            return rows
        total = self._total + score
        if length >= detours.stretch_end:
            if score < detours.fork_score:
                detours.fork(length, self._total, offers.at(row))
        elif total < detours.least_total and (detour := detours.take()):
            length, token, self._total = detour
            beam[length:] = [token]
            return rows
        if (
            token == self._end
            or length >= self._longest
            or (detours.taken and detours.were_in_vain(length, self._total))
        ):
            self._finish(beam, token, total, strayed=detours.taken)
            return []
        beam.append(token)
        self._total = total
        return rows


class _Beams(Search):
    def __init__(self, query: Query, end: int) -> None:
        super().__init__(query, end)
        self._totals = [0.0]

    def advance(self, offers: Offers, rows: list[int]) -> list[int]:
        query, length = self._query, len(self.beams[0]) + 1
        if length <= len(query.forced):
            self.beams[0].append(query.forced[length - 1])
            return rows
        beams, totals, parents = [], [], []
        for rank, (total, parent, token) in enumerate(self._ranked(list(map(offers.at, rows)))):
            if token != self._end and length < query.max_tokens:
                beams.append([*self.beams[parent], token])
                totals.append(total)
                parents.append(rows[parent])
                if len(beams) == query.beam_size:
                    break
            elif rank < query.beam_size:
                self._finish(self.beams[parent], token, total)
        self.beams, self._totals = beams, totals
        return parents if len(self.finished) < query.beam_size else []

    def _ranked(self, offers: Sequence[Offer]) -> list[tuple[float, int, int]]:
        query = self._query
        considered = range(len(offers[0][0]) if query.avoid_repeats else query.beam_size + 1)
        ranked = [
            (total + scores[rank], parent, ids[rank])
            for parent, (total, (ids, scores)) in enumerate(zip(self._totals, offers, strict=True))
            for rank in considered
        ]
        if query.avoid_repeats:
            repeats = list(map(_repeating, self.beams))
            ranked = [each for each in ranked if each[2] not in repeats[each[1]]] or ranked
        ranked.sort(key=itemgetter(0), reverse=True)
        return ranked


def _repeating(beam: list[int]) -> set[int]:
    """The tokens that would end a run which the beam has had before."""
    lead = beam[1 - _REPEAT_TOKENS :]
    return {
        beam[end]
        for end in range(len(lead), len(beam))
        if beam[end - 1] == lead[-1] and beam[end - len(lead) : end] == lead
    }
