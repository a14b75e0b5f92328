"""The form that every format is read into: a row of chunks, each with what a reader sees and what the file holds."""

from collections.abc import Container, Iterable, Sequence
from enum import Enum, auto
from operator import attrgetter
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


class Chunk(NamedTuple):
    kind: Kind
    text: str
    raw: str | Segment  # a segment where markup holds text of its own, such as an `alt` attribute
    name: str = ""  # pairs an OPEN with its CLOSE; for a SPAN that is a count, a number to show the model in its place


_TEXT, _RAW = attrgetter("text"), attrgetter("raw")


def literal(text: str) -> Chunk:
    return Chunk(Kind.TEXT, text, text)


def span(raw: str | Segment, kind: Kind = Kind.SPAN) -> Chunk:
    return Chunk(kind, OBJECT, raw)


def tag(kind: Kind, raw: str | Segment, name: str = "") -> Chunk:
    return Chunk(kind, "", raw, name)


def space(raw: str, kind: Kind = Kind.SPACE) -> Chunk:
    return Chunk(kind, "\n" if kind in BREAKS else " ", raw)


def text_of(chunks: Iterable[Chunk]) -> str:
    return "".join(map(_TEXT, chunks))


def raw_of(chunks: Iterable[Chunk]) -> list[str | Segment]:
    return list(map(_RAW, chunks))


class Cursor:
    """Cuts a row of chunks at offsets into its text, from left to right."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self._chunks = chunks
        self._index = 0
        self._used = 0  # characters already taken from the chunk at `_index`
        self._position = 0

    def take(self, end: int) -> list[Chunk]:
        """The chunks up to `end`, without those of no width that stand there."""
        taken = []
        while self._position < end:
            chunk = self._chunks[self._index]
            stop = len(chunk.text)
            if chunk.kind is Kind.TEXT and (self._used or chunk.text == chunk.raw):
                stop = min(stop, self._used + end - self._position)
            whole = stop - self._used == len(chunk.text)
            taken.append(chunk if whole else literal(chunk.text[self._used : stop]))
            self._position += stop - self._used
            self._index, self._used = (self._index + 1, 0) if stop == len(chunk.text) else (self._index, stop)
        return taken

    def take_widthless(self, kinds: Container[Kind], most: int | None = None) -> list[Chunk]:
        first = self._index
        last = len(self._chunks) if most is None else min(len(self._chunks), first + most)
        while self._index < last and not (chunk := self._chunks[self._index]).text and chunk.kind in kinds:
            self._index += 1
        return list(self._chunks[first : self._index])

    def take_rest(self) -> list[Chunk]:
        rest = list(self._chunks[self._index :])
        if self._used:
            rest[0] = literal(rest[0].text[self._used :])
        return rest
