"""The habits of a family of models, and what mends them. No other family is treated so.

They go by the family's name in a bundle's manifest, so bundles that are already exported gain from what is added here.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import regex

from tolka.service.messages import UNKNOWN

_GAP = regex.compile(rf"(?<!\S){UNKNOWN}+ |{UNKNOWN}")


class Doubt(NamedTuple):
    """A translation is doubtful below this log-probability for each token."""

    score: float
    tokens: int  # the fewest that it takes: a word or two may be unlikely just for having synonyms


class DetourLevels(NamedTuple):
    fork_score: float  # below it, a token has real rivals
    stretch_tokens: int
    stretch_score: float  # the least that those tokens after a fork may sum to
    lost: Doubt  # after a detour, the search is given up here


@dataclass(frozen=True, slots=True)
class Quirks:
    """How sure a model is of a sound translation depends on its training, so levels are set family by family."""

    doubt: Doubt | None = None
    doubt_after_search: Doubt | None = None  # detours and beams find likelier inventions too
    detours: DetourLevels | None = None
    missing_letters: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # language, letter, place of `_`

    def least_sure_score(self, tokens: tuple[int, ...], after_search: bool) -> float:
        """Below it, this translation is doubtful."""
        level = self.doubt_after_search if after_search else self.doubt
        if not level or len(tokens) < level.tokens:
            return -math.inf
        # What is said twice is likely the second time, and would hide the doubt.
        repeated = len(tokens) - 1 - len(set(pairwise(tokens)))
        return level.score * (1 - repeated / (len(tokens) + 1))

    def fill_gaps(self, text: str, language: str) -> str:
        """Where the model wrote its unknown token. Gaps that no missing letter explains are closed."""
        if UNKNOWN not in text:
            return text
        for letter, place in self.missing_letters.get(language, {}).items():
            text = regex.sub(place.replace("_", UNKNOWN), letter, text)
        return _GAP.sub("", text)


_T5 = Quirks(
    doubt=Doubt(-0.95, 8),
    doubt_after_search=Doubt(-0.8, 6),
    detours=DetourLevels(-0.5, 6, -9.0, Doubt(-0.95, 26)),
    # Its vocabulary lacks a few letters, so it learned to write "Änderung" as an unknown token and "nderung".
    missing_letters={
        "de": {"Ö": r"(?<!\w)_(?=ff|ster|stl|stro|k[ou]|rt|de|se|l(?!te))", "Ä": r"(?<!\w)_(?=\p{Ll})"},
        "fr": {
            "œ": r"_(?=u|il|d[iè]|so)",
            "ë": r"(?<=[ao])_(?=l)|(?<=gu)_",
            "ï": r"(?<=[aou])_(?=\p{Ll})",
            "Ç": r"(?<!\w)_(?=a\b)",
            "Ê": r"(?<!\w)_(?=t[er])",
            "Â": r"(?<!\w)_(?=g[eé]|me)",
            "À": r"(?<!\w)_(?= \w)",
        },
        "ro": {
            "Ţ": r"(?<!\w)_(?=ar[ăa]|ăr|in[eutâ]|in\b|es|ig|ip)",
            "Ă": r"(?<!\w)_(?=st|la\b|ia\b)",
            "Ş": r"(?<!\w)_(?=\p{Ll})",
        },
    },
)


def quirks_of(family: str) -> Quirks:
    return {"t5": _T5}.get(family) or Quirks()
