"""A way out for greedy search when the model stops reading its source.

After one unlucky word, a small model may write a fluent sentence about something else. It is then unsure of every
token, as it seldom is while translating. Going back to that word costs a few steps, and the row keeps its source.
"""

import math
from collections.abc import Iterator

from tolka.service.engine.pool import Offer
from tolka.service.quirks import DetourLevels, Doubt

Detour = tuple[int, int, float]
"""How many of the beam's tokens to keep, the token to write after them, and the log-probability of it all."""

_NEVER = DetourLevels(-math.inf, 0, 0.0, Doubt(0.0, 0))


class Detours:
    """Watches the stretch after each uncertain token. If it is too unlikely, that token's rivals are tried in turn.

    A search compares its scores with the levels here by itself, since a call for each token would double its cost.
    """

    __slots__ = ("_end", "_levels", "_untried", "fork_score", "least_total", "stretch_end", "taken")

    def __init__(self, end: int, levels: DetourLevels | None) -> None:
        self._end, self._levels = end, levels or _NEVER
        self._untried: Iterator[Detour] | None = None
        self.fork_score = self._levels.fork_score  # outside a stretch, a token below it is a fork
        self.stretch_end, self.least_total = 0, 0.0  # within one, a beam below that must take a detour
        self.taken = False

    def fork(self, length: int, total: float, offer: Offer) -> None:
        """Begin a stretch after a beam of this length and log-probability."""
        self.stretch_end, self.least_total = length + self._levels.stretch_tokens, total + self._levels.stretch_score
        self._untried = self._rivals(length, total, offer)

    def take(self) -> Detour | None:
        self.taken = True
        return next(self._untried, None) if self._untried else None

    def were_in_vain(self, length: int, total: float) -> bool:
        """Then the rest is not worth writing. It often loops up to the length limit."""
        return length >= self._levels.lost.tokens and total < self._levels.lost.score * length

    def _rivals(self, length: int, total: float, offer: Offer) -> Iterator[Detour]:
        """The best comes last, to be followed after all if no rival does better."""
        best, *others = zip(*offer, strict=True)
        yield from ((length, token, total + score) for token, score in (*others, best) if token != self._end)
