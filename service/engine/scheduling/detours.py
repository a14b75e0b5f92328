"""A way out for greedy search when the model stops reading its source.

After one unlucky word, a small model may write a fluent sentence about something else. It is then unsure of every
token, as it seldom is while translating. Going back to that word costs a few steps, and the row keeps its source.
"""

from collections.abc import Iterator

from tolka.service.engine.pool import Offer, Offers
from tolka.service.quirks import DetourLevels

Detour = tuple[int, int, float]
"""How many of the beam's tokens to keep, the token to write after them, and the log-probability of it all."""


class Detours:
    """Watches the stretch after each uncertain token. If it is too unlikely, that token's rivals are tried in turn."""

    def __init__(self, end: int, levels: DetourLevels) -> None:
        self._end, self._levels = end, levels
        self._stretch_end = 0
        self._least_total = 0.0
        self._untried: Iterator[Detour] = iter(())
        self.taken = False

    def instead_of(self, length: int, total: float, offers: Offers, row: int) -> Detour | None:
        """Where a beam of this length and log-probability is to go, if not on with its best token."""
        if length < self._stretch_end:
            if total + offers.best_scores[row] < self._least_total:
                self.taken = True
                return next(self._untried, None)
        elif offers.best_scores[row] < self._levels.fork_score:
            self._stretch_end = length + self._levels.stretch_tokens
            self._least_total = total + self._levels.stretch_score
            self._untried = self._rivals(length, total, offers.at(row))
        return None

    def were_in_vain(self, length: int, total: float) -> bool:
        """Then the rest is not worth writing. It often loops up to the length limit."""
        return length >= self._levels.lost.tokens and total < self._levels.lost.score * length

    def _rivals(self, length: int, total: float, offer: Offer) -> Iterator[Detour]:
        """The best comes last, to be followed after all if no rival does better."""
        best, *others = zip(*offer, strict=True)
        yield from ((length, token, total + score) for token, score in (*others, best) if token != self._end)
