"""Which source word each word of a translation stands for: by spelling where that tells, else by attention."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tolka.service.messages import WordLink
from tolka.service.text.protect.standins import Masked
from tolka.service.text.words import WORD, Range

CERTAIN = 100.0  # the weight of a stand-in, whose counterpart is known
_FULL_WEIGHT_LETTERS = 6  # attention is least sure of short words, so they count for less
_LONGEST_ENDING = 2  # "London" is still there in "Londoner"
_SHORTEST_INFLECTED = 5


class LinkedWord(NamedTuple):
    word: Range
    counterpart: Range | None
    weight: float


def link_translation(masked: Masked, translation: str, links: Sequence[WordLink]) -> list[LinkedWord]:
    stand_ins = {match[0]: match.span() for match in masked.stand_ins_in(masked.text)}
    copies = _copied_names(masked.text, translation)
    starts, copied = {start for start, _ in copies}, set(copies.values())
    words = []
    for word in WORD.finditer(translation):
        if found := masked.stand_ins_in(word[0]):
            words.append(LinkedWord(word.span(), stand_ins[found[0][0]], CERTAIN))
        elif word.span() in copies:
            words.append(LinkedWord(word.span(), copies[word.span()], 1.0))
        else:
            link = next((link for link in links if overlap(word.span(), (link.target_start, link.target_end))), None)
            counterpart = (link.source_start, link.source_end) if link else None
            # Other words often look at a name. Only a capitalised one just before it is part of it.
            leads_name = word[0][0].isupper() and word.end() + 1 in starts
            counterpart = None if counterpart in copied and not leads_name else counterpart
            words.append(LinkedWord(word.span(), counterpart, min(1.0, len(word[0]) / _FULL_WEIGHT_LETTERS)))
    return words


def _copied_names(source: str, translation: str) -> dict[Range, Range]:
    """Capitalised words that each side has once, from their place in the translation to that in the source."""
    originals: defaultdict[str, list[Range]] = defaultdict(list)
    for word in WORD.finditer(source):
        if word[0][0].isupper() and word.start():
            originals[word[0]].append(word.span())
    copies: defaultdict[str, list[Range]] = defaultdict(list)
    for word in WORD.finditer(translation):
        lengths = range(max(_SHORTEST_INFLECTED, len(word[0]) - _LONGEST_ENDING), len(word[0]))
        if name := next((stem for stem in (word[0], *(word[0][:n] for n in lengths)) if stem in originals), None):
            copies[name].append(word.span())
    return {found[0]: originals[name][0] for name, found in copies.items() if len(found) == len(originals[name]) == 1}


def overlap(one: Range, other: Range) -> bool:
    return one[0] < other[1] and other[0] < one[1]
