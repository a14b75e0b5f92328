"""What callers ask and what they get back, whatever the transport."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from tolka.service.errors import InvalidRequestError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_BEAM_SIZE = 8
MAX_GLOSSARY_TERMS = 10_000
_MAX_NAME_CHARACTERS = 1000
A_PARAGRAPH = "A paragraph"  # starts a warning that is about less than a whole text
UNKNOWN = "\ufffd"  # stands in a model's output wherever it wrote its unknown token


def check_beam_size(beam_size: int) -> None:
    if not 1 <= operator.index(beam_size) <= MAX_BEAM_SIZE:
        raise InvalidRequestError(f"The beam size must be from 1 to {MAX_BEAM_SIZE}, not {beam_size}.")


class WarningKind(StrEnum):
    ALREADY_TARGET_LANGUAGE = "already_target_language"
    UNSERVED_LANGUAGE = "unserved_language"
    SOURCE_KEPT = "source_kept"
    UNUSUAL_LENGTH = "unusual_length"

    @classmethod
    def _missing_(cls, value: object) -> Self:
        """A newer server may know more kinds."""
        kind = str.__new__(cls, value)
        kind._name_, kind._value_ = str(value).upper(), str(value)
        return kind


@dataclass(frozen=True, slots=True)
class TranslationWarning:
    kind: WarningKind
    message: str


@dataclass(frozen=True, slots=True)
class Request:
    texts: Sequence[str]
    target_language: str
    source_language: str | None = None  # None: detect, text by text
    model: str | None = None  # None: chosen by language pair
    beam_size: int | None = None  # None: the server's default
    format: str = "text"  # a `Format`
    glossary: Mapping[str, str] = field(default_factory=dict)
    alternatives: int = 0  # how many other translations to add, at most; widens the beam if need be
    glossary_id: str | None = None  # one that the server has loaded; `glossary` overrules it
    alignment: bool = False

    def check(self) -> None:
        names = self.target_language, self.source_language, self.model, self.glossary_id
        if sum(len(name or "") for name in names) > _MAX_NAME_CHARACTERS:
            raise InvalidRequestError(
                f"The languages, the model and the glossary are named in over {_MAX_NAME_CHARACTERS} characters."
            )
        check_beam_size(1 if self.beam_size is None else self.beam_size)
        if not 0 <= operator.index(self.alternatives) < MAX_BEAM_SIZE:
            raise InvalidRequestError(f"Ask for 0 to {MAX_BEAM_SIZE - 1} alternatives, not {self.alternatives}.")


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    score: float


@dataclass(frozen=True, slots=True)
class Translation:
    text: str
    source_language: str
    warnings: tuple[TranslationWarning, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    score: float = 0.0  # log-probability per token, averaged over sentences
    detection_confidence: float | None = None  # 0 to 1; None when the caller named the language
    alignment: "tuple[WordLink, ...]" = ()  # if it was asked for


@dataclass(frozen=True, slots=True)
class TranslatedFile:
    content: bytes
    source_language: str
    warnings: tuple[TranslationWarning, ...] = ()


@dataclass(frozen=True, slots=True)
class Piece:
    """Part of a streamed translation. The pieces of one index, joined, are that text's translation."""

    index: int
    text: str
    source_language: str
    warnings: tuple[TranslationWarning, ...]
    progress: float  # the share of the whole request that is done, 0 to 1


@dataclass(frozen=True, slots=True)
class Detection:
    language: str
    confidence: float  # 0 to 1


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    pairs: tuple[tuple[str, str], ...]
    device: str
    precision: str
    licence: str


@dataclass(frozen=True, slots=True)
class WordLink:
    """A source word and its counterpart, as half-open ranges of code points."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


@dataclass(frozen=True, slots=True)
class Explanation:
    """One sentence as the model saw it. Target position `i` is the step that wrote `target_tokens[i]`."""

    source: str
    translation: str
    source_language: str
    source_tokens: tuple[str, ...]
    target_tokens: tuple[str, ...]
    alignment: tuple[WordLink, ...]
    encoder_attention: "NDArray[np.float32]"  # (layers, heads, source, source)
    decoder_attention: "NDArray[np.float32]"  # (layers, heads, target, target)
    cross_attention: "NDArray[np.float32]"  # (layers, heads, target, source)
    alignment_heads: tuple[tuple[int, int], ...] = ()  # the layers and heads of cross-attention that follow words
