"""The seam between a format, which finds the running text in a file, and whatever is done with that text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk, literal
from tolka.service.text.document import Deferred, Document
from tolka.service.text.rules import LanguageRules
from tolka.service.text.words import has_words

Escape = Callable[[str], str]

_LONGEST_SHORT = 32  # characters
_MOST_SHARED = 2000
_DEFERRED_BYTES = 130


class Unit(NamedTuple):
    """A paragraph, a cell, an attribute or a catalogue's message. No sentence runs from one into the next."""

    chunks: Sequence[Chunk]
    escape: Escape  # makes a model's words fit to stand there
    key: str = ""  # its name, in a file that has names


class Splitter(Protocol):
    @property
    def source(self) -> LanguageRules: ...

    @property
    def target_tag(self) -> str: ...

    def split(self, unit: Unit) -> Document:
        """What stands in the unit's place in the document."""


class Thrifty:
    """A splitter for long tables and lists, whose short units would each take a hundred times their size.

    Equal ones share their sentences. Once there are many different ones, the rest are split later if they `may_wait`.
    """

    def __init__(self, splitter: Splitter, may_wait: bool = False) -> None:
        self.source, self.target_tag, self._split = splitter.source, splitter.target_tag, splitter.split
        self._may_wait = may_wait
        self._known: dict[Unit, Document] = {}
        self._later: dict[Unit, Callable[[str], Document]] = {}

    def split(self, unit: Unit) -> Document:
        (budget := current_budget()).give_way()
        if len(unit.chunks) != 1 or not isinstance(raw := unit.chunks[0].raw, str) or len(raw) > _LONGEST_SHORT:
            return self._split(unit)
        if (key := unit._replace(chunks=tuple(unit.chunks))) in self._known:
            return self._known[key]
        has_room = len(self._known) < _MOST_SHARED
        if not has_room and self._may_wait and unit.chunks[0] == literal(raw) and has_words(raw):
            budget.hold(_DEFERRED_BYTES)
            place = unit._replace(chunks=())
            return [Deferred(raw, self._later.setdefault(place, partial(_split_text, self._split, place)))]
        grown, document = budget.grown, self._split(unit)
        if has_room and budget.grown == grown:  # growth must be charged each time
            self._known[key] = document
        return document


def _split_text(split: Callable[[Unit], Document], place: Unit, text: str) -> Document:
    return split(place._replace(chunks=[literal(text)]))
