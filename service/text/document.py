"""A document on its way: text that is kept as it is, between segments that need the model."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Protocol


class Segment(Protocol):
    """A `Sentence`, a `Group`, `Rerouted` or `Deferred`."""

    @property
    def size(self) -> int:
        """How many characters of the document it stands for."""


Document = list[str | Segment]

GROUP_BYTES = 250  # what a `Group` or `Rerouted` takes beside its parts


@dataclass(frozen=True, slots=True)
class Group:
    """Parts that are translated together, and handed back as one."""

    parts: Document
    finish: Callable[[str], str | None] | None = None  # from their joined translations to what is written, if sound
    source: str = ""  # is written if nothing is sound
    size: int = field(init=False)  # counted at once, which for a long text is not on the event loop

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", size_of(self.parts))


@dataclass(frozen=True, slots=True)
class Rerouted:
    """Parts in another language than the rest, which other models translate."""

    parts: Document
    route: Hashable
    size: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", size_of(self.parts))


@dataclass(frozen=True, slots=True)
class Deferred:
    """Plain words that are split only when their turn comes, and until then take a fifth of the memory."""

    text: str
    split: Callable[[str], Document]

    @property
    def size(self) -> int:
        return len(self.text)


class Vocabulary(Protocol):
    """All that this layer knows of a model."""

    @property
    def max_tokens(self) -> int:
        """The most tokens that the model takes well in one sentence."""

    def count_tokens(self, text: str) -> int: ...

    @property
    def can_spell(self) -> Callable[[str], bool]:
        """Whether the model reads a character, be it in a normal form."""


def size_of(parts: Iterable[str | Segment]) -> int:
    size = 0
    for part in parts:
        size += len(part) if isinstance(part, str) else part.size
    return size


def compact(parts: Iterable[str | Segment]) -> Document:
    """The same document with neighbouring strings joined and empty ones left out."""
    document: Document = []
    kept: list[str] = []
    for part in filter(None, parts):
        if isinstance(part, str):
            kept.append(part)
        else:
            document += ["".join(kept), part] if kept else [part]
            kept.clear()
    return [*document, "".join(kept)] if kept else document


def as_one(parts: Iterable[str | Segment]) -> str | Segment:
    document = compact(parts) or [""]
    return document[0] if len(document) == 1 else Group(document)
