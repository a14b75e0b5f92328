"""A way out for greedy search when the model stops reading its source.

After one unlucky word, a small model may write a fluent sentence about something else. It is then unsure of every
token, as it seldom is while translating. Going back to that word costs a few steps, and the row keeps its source.
"""

from collections.abc import Iterator, Sequence

Beam = tuple[int, ...]

_FORK_BELOW = -0.5  # the log-probability of a token that has real rivals
_STRETCH_TOKENS = 6
_LEAST_STRETCH_SCORE = -9.0  # summed over the stretch
_LOST_AFTER_TOKENS, _LOST_BELOW = 26, -0.95  # for each token


class Detours:
    """Watches the stretch after each uncertain token. If it is too unlikely, that token's rivals are tried in turn."""

    def __init__(self, end: int) -> None:
        self._end = end
        self._stretch_end = 0
        self._least_total = 0.0
        self._untried: Iterator[tuple[Beam, float]] = iter(())
        self.taken = False

    def would_pass(self, length: int, total: float, score: float) -> bool:
        """Whether a token with this score, which brings a beam to this total, needs no closer look."""
        return not self.taken and (total >= self._least_total if length < self._stretch_end else score >= _FORK_BELOW)

    def instead_of(
        self, beam: Beam, total: float, ids: Sequence[int], scores: Sequence[float]
    ) -> tuple[Beam, float] | None:
        """The beam to go on from, with its log-probability, if not this one with its best candidate."""
        if len(beam) < self._stretch_end:
            if total + scores[0] < self._least_total:
                self.taken = True
                return next(self._untried, None)
        elif scores[0] < _FORK_BELOW:
            self._stretch_end, self._least_total = len(beam) + _STRETCH_TOKENS, total + _LEAST_STRETCH_SCORE
            # The best comes last, to be followed after all if no rival does better.
            ranks = (rank for rank in (*range(1, len(ids)), 0) if ids[rank] != self._end)
            self._untried = (((*beam, ids[rank]), total + scores[rank]) for rank in ranks)
        return None

    def were_in_vain(self, beam: Beam, total: float) -> bool:
        """Then the rest is not worth writing. It often loops up to the length limit."""
        return self.taken and len(beam) >= _LOST_AFTER_TOKENS and total < _LOST_BELOW * len(beam)
