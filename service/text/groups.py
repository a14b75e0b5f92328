"""Several parts of a document, translated as one segment."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from tolka.service.messages import TranslationWarning
from tolka.service.text.document import Document, Model, Rendered, Segment

_AT_ONCE = 32  # one huge paragraph must not flood the model's queue


@dataclass(frozen=True, slots=True)
class Group:
    parts: Sequence[str | Segment]

    @property
    def size(self) -> int:
        return size_of(self.parts)

    async def translate(self, model: Model) -> Rendered:
        return await render(self.parts, model)


def size_of(parts: Iterable[str | Segment]) -> int:
    return sum(len(part) if isinstance(part, str) else part.size for part in parts)


def compact(parts: Iterable[str | Segment]) -> Document:
    """The same document with neighbouring strings joined and empty ones left out."""
    document: Document = []
    for kept, run in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        neighbours = list(run)
        document += ["".join(map(str, neighbours))] if kept else neighbours
    return document


def as_one(parts: Iterable[str | Segment]) -> str | Segment:
    document = compact(parts) or [""]
    return document[0] if len(document) == 1 else Group(document)


async def render(parts: Sequence[str | Segment], model: Model) -> Rendered:
    segments = [part for part in parts if not isinstance(part, str)]
    results: list[Rendered] = []
    for first in range(0, len(segments), _AT_ONCE):
        tasks = [asyncio.ensure_future(segment.translate(model)) for segment in segments[first : first + _AT_ONCE]]
        try:
            results += await asyncio.gather(*tasks)
        finally:
            for task in tasks:  # when one fails, gather leaves the others running
                task.cancel()
    warnings: dict[TranslationWarning, None] = {warning: None for result in results for warning in result.warnings}
    texts = (result.text for result in results)
    return Rendered("".join([part if isinstance(part, str) else next(texts) for part in parts]), tuple(warnings))
