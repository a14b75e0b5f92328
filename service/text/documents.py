"""A text of any format, split into what is kept and what is translated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sentencex

from tolka.service.messages import Format
from tolka.service.text.contract import Document, Model, Rendered, Vocabulary


@dataclass(frozen=True)
class Job:
    source_language: str
    target_language: str
    glossary: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Sentence:
    text: str

    @property
    def size(self) -> int:
        return len(self.text)

    async def translate(self, model: Model) -> Rendered:
        return Rendered((await model.translate(self.text)).text)


def split_document(text: str, format: Format, vocabulary: Vocabulary, job: Job) -> Document:
    document: Document = []
    for line in text.splitlines(keepends=True):
        for part in sentencex.segment(job.source_language.split("-")[0], line) if line.strip() else [line]:
            before, core, after = part.partition(part.strip()) if any(map(str.isalpha, part)) else (part, "", "")
            document += [before, _Sentence(core), after] if core else [before]
    return document
