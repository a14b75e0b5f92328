"""Names that a tag holds."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from tolka.service.text.chunks import TAGS, Kind, Piece
from tolka.service.text.document import Vocabulary

_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+(?:[ -]\p{Lu}\p{Ll}++)*")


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
