"""The seam between a format, which finds the running text in a file, and whatever is done with that text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk
from tolka.service.text.document import Document
from tolka.service.text.rules import LanguageRules

Escape = Callable[[str], str]

_LONGEST_SHARED = 24  # characters
_MOST_SHARED = 10_000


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


class Sharing:
    """Equal short units share their sentences. A long table is mostly those, each taking a hundred times its size."""

    def __init__(self, splitter: Splitter) -> None:
        self.source, self.target_tag, self._split = splitter.source, splitter.target_tag, splitter.split
        self._known: dict[Unit, Document] = {}

    def split(self, unit: Unit) -> Document:
        (budget := current_budget()).give_way()
        if len(unit.chunks) != 1 or not isinstance(raw := unit.chunks[0].raw, str) or len(raw) > _LONGEST_SHARED:
            return self._split(unit)
        key = unit._replace(chunks=tuple(unit.chunks))
        if key in self._known:
            return self._known[key]
        grown, document = budget.grown, self._split(unit)
        if budget.grown == grown and len(self._known) < _MOST_SHARED:  # growth must be charged each time
            self._known[key] = document
        return document
