"""The form that every format is read into: a row of pieces, each with what a reader sees and what the file holds."""

from collections.abc import Container, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from tolka.service.text.document import Segment

OBJECT = "\ufffc"
"""The text of a protected span."""


class Kind(Enum):
    TEXT = auto()
    SPAN = auto()  # protected; takes the place of a word and may move like one
    ORDERED_SPAN = auto()  # protected; must keep its order among its kind, as `%s` and `%d` must
    ORNAMENT = auto()  # protected; no part of the grammar, so the model need not see it at a sentence's edge
    OPEN = auto()  # markup that starts around words
    CLOSE = auto()
    POINT = auto()  # markup around nothing, such as a comment
    SPACE = auto()  # unusual white space, put back if the translation has a space for it
    WRAP = auto()  # a line break within a sentence; always put back
    CUE = auto()  # a wrap that no tag may cross


SPANS = frozenset({Kind.SPAN, Kind.ORDERED_SPAN, Kind.ORNAMENT})
TAGS = frozenset({Kind.OPEN, Kind.CLOSE, Kind.POINT})
BREAKS = frozenset({Kind.WRAP, Kind.CUE})
SPACES = BREAKS | {Kind.SPACE}


class Piece(NamedTuple):
    kind: Kind
    text: str
    raw: str | Segment  # a segment where markup holds text of its own, such as an `alt` attribute
    name: str = ""  # pairs an OPEN with its CLOSE


def literal(text: str) -> Piece:
    return Piece(Kind.TEXT, text, text)


def span(raw: str | Segment, kind: Kind = Kind.SPAN) -> Piece:
    return Piece(kind, OBJECT, raw)


def tag(kind: Kind, raw: str | Segment, name: str = "") -> Piece:
    return Piece(kind, "", raw, name)


def space(raw: str, kind: Kind = Kind.SPACE) -> Piece:
    return Piece(kind, "\n" if kind in BREAKS else " ", raw)


def text_of(pieces: Iterable[Piece]) -> str:
    return "".join([piece.text for piece in pieces])


def raw_of(pieces: Iterable[Piece]) -> list[str | Segment]:
    return [piece.raw for piece in pieces]


class Cursor:
    """Cuts a row of pieces at offsets into its text, from left to right."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._index = 0
        self._used = 0  # characters already taken from the piece at `_index`
        self._position = 0

    def take(self, end: int) -> list[Piece]:
        """The pieces up to `end`, without those of no width that stand there."""
        taken = []
        while self._position < end:
            piece = self._pieces[self._index]
            stop = len(piece.text)
            if piece.kind is Kind.TEXT and (self._used or piece.text == piece.raw):
                stop = min(stop, self._used + end - self._position)
            whole = stop - self._used == len(piece.text)
            taken.append(piece if whole else literal(piece.text[self._used : stop]))
            self._position += stop - self._used
            self._index, self._used = (self._index + 1, 0) if stop == len(piece.text) else (self._index, stop)
        return taken

    def take_widthless(self, kinds: Container[Kind], most: int | None = None) -> list[Piece]:
        first = self._index
        last = len(self._pieces) if most is None else min(len(self._pieces), first + most)
        while self._index < last and not (piece := self._pieces[self._index]).text and piece.kind in kinds:
            self._index += 1
        return list(self._pieces[first : self._index])

    def take_rest(self) -> list[Piece]:
        rest = list(self._pieces[self._index :])
        if self._used:
            rest[0] = literal(rest[0].text[self._used :])
        return rest
