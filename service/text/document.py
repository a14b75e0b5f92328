"""All that the text layer knows of a model, and all that the translator knows of a document."""

from dataclasses import dataclass
from typing import Protocol

from tolka.service.messages import TranslationWarning, WordLink

UNKNOWN = "\ufffd"
"""Stands in a model's output wherever it wrote its unknown token."""


class Vocabulary(Protocol):
    @property
    def max_tokens(self) -> int:
        """The most tokens that the model takes well in one sentence."""

    def count_tokens(self, text: str) -> int: ...

    def can_spell(self, character: str) -> bool:
        """Whether the model can both read this character and write it back."""


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    complete: bool = True  # False: the length limit cut it short
    doubtful: bool = False  # the model was unsure throughout, as it is when it invents


class Model(Vocabulary, Protocol):
    async def translate(self, sentence: str, *, another_way: bool = False) -> Output:
        """Translate one sentence of at most `max_tokens`. `another_way` searches differently, for a retry."""

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        """Link each word of the translation to its likeliest source word. Costs most of a translation."""


@dataclass(frozen=True, slots=True)
class Rendered:
    text: str
    warnings: tuple[TranslationWarning, ...] = ()


class Segment(Protocol):
    """A part of a document that needs the model. Segments are translated concurrently, perhaps more than once."""

    @property
    def size(self) -> int:
        """How many characters of the document it stands for."""

    async def translate(self, model: Model) -> Rendered: ...


Document = list[str | Segment]
"""In order: text that is kept as it is, and segments."""
