"""A small model sometimes writes a fluent sentence about something else. The sign is that the names are gone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from tolka.service.text.contract import Vocabulary
from tolka.service.text.pieces import TAGS, Kind, Piece

_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+(?:[ -]\p{Lu}\p{Ll}++)*")
_CALENDAR = regex.compile(
    r"\w+day|January|February|March|April|May|June|July|August|September|October|November|December"
)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)
_SAME_START = 3  # letters: "Moscow" is still there in "Moskau"


def find_names(sentence: str, language: str) -> list[str]:
    """Only for English, since other languages capitalise other words. A title's capitals tell nothing either."""
    if language != "en":
        return []
    names = [
        name[0]
        for name in _NAME.finditer(sentence)
        if (name.start() > 1 or " " in name[0]) and not _CALENDAR.fullmatch(name[0].rpartition(" ")[2])
    ]
    return names if 3 * sum(map(len, names)) < 2 * len(sentence) else []


def find_tagged_names(pieces: Sequence[Piece], text: str, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    """Where a tag holds nothing but capitalised words, one of them too rare to be a single token in lower case."""
    offset, tags = 0, []
    for piece in pieces:
        if piece.kind in TAGS:
            tags.append((offset, piece.kind))
        offset += len(piece.text)
    for (start, first), (end, second) in pairwise(tags):
        name = _NAME.fullmatch(text, start, end) if (first, second) == (Kind.OPEN, Kind.CLOSE) else None
        if name and any(vocabulary.count_tokens(word) > 1 for word in name[0].lower().split()):
            yield start, end


def count_lost(names: list[str], translation: str) -> int:
    if not names or (not translation.isascii() and _OTHER_SCRIPT.search(translation)):
        return 0
    lowered = translation.lower()
    return sum(not any(word[:_SAME_START] in lowered for word in name.lower().split()) for name in names)


def seems_invented(sentence: str, names: list[str], translation: str) -> bool:
    """Many names have a translation of their own, so it takes several, and a translation that is short as well."""
    lost = count_lost(names, translation) if len(translation) < len(sentence) else 0
    return lost >= 2 and 2 * lost > len(names)
