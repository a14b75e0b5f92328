"""The seam between a format, which finds the running text in a file, and whatever is done with that text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tolka.service.text.chunks import Chunk
from tolka.service.text.document import Document
from tolka.service.text.rules import LanguageRules

Escape = Callable[[str], str]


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
