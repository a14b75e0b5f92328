"""Finding places in a translation for the line breaks and unusual spaces of its source."""

from collections.abc import Container

import regex

from tolka.service.text.chunks import BREAKS, Kind
from tolka.service.text.protect.standins import Mark, Masked
from tolka.service.text.words import UNSPACED, Range

_GAP = regex.compile(rf" |(?<=[{UNSPACED}，。、！？])(?=[[{UNSPACED}]&&\p{{L}}])", regex.V1)
_BY_A_MARK = regex.compile(r" [?!:;»]|(?<=«)")
# In characters: how far a break moves to stay after the same punctuation, or beside the same word.
_PUNCTUATION_PULL = 14
_WORD_PULL = 8


def place_spaces(masked: Masked, translation: str, barred: Container[int]) -> dict[Range, Mark] | None:
    """A gap for each break and, while gaps last, each space. None if there are more breaks than gaps."""
    breaks = [mark for mark in masked.marks if mark.chunk.kind in BREAKS]
    spaces = [mark for mark in masked.marks if mark.chunk.kind is Kind.SPACE and not _is_typographic(masked, mark)]
    if not breaks and not spaces:
        return {}
    gaps = [match.span() for match in _GAP.finditer(translation) if match.start() not in barred]
    if len(gaps) < len(breaks):
        return None

    def nearest(mark: Mark, among: list[Range]) -> Range:
        return min(among, key=lambda gap: _distance(masked.text, mark.offset, translation, gap))

    placed: dict[Range, Mark] = {}
    first = 0
    for index, mark in enumerate(breaks):
        gap = nearest(mark, gaps[first : len(gaps) - (len(breaks) - index - 1)])
        placed[gap] = mark
        first = gaps.index(gap) + 1
    for mark in spaces:
        if free := [gap for gap in gaps if gap not in placed and gap[0] < gap[1]]:
            placed[nearest(mark, free)] = mark
    return placed


def _is_typographic(masked: Masked, mark: Mark) -> bool:
    """Whether the source's language calls for it, as French does before `?`."""
    return mark.chunk.raw == "\u3000" or _BY_A_MARK.match(masked.text, mark.offset) is not None


def _distance(source: str, offset: int, translation: str, gap: Range) -> float:
    start, end = gap
    distance = abs(start - offset * len(translation) / len(source))
    if not translation[start - 1].isalnum():
        distance -= _PUNCTUATION_PULL if translation[start - 1] == source[offset - 1] else _PUNCTUATION_PULL / 3
    if source[:offset].rpartition(" ")[2] == translation[:start].rpartition(" ")[2]:
        distance -= _WORD_PULL
    if source[offset + 1 :].partition(" ")[0] == translation[end:].partition(" ")[0]:
        distance -= _WORD_PULL
    return distance
