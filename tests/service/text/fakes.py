"""Models with known behaviour, and a way to run a document through one."""

import asyncio
import re
from collections.abc import Callable, Mapping

from tolka.service.messages import WordLink
from tolka.service.pipeline.remedies import REMEDIES
from tolka.service.pipeline.tries import Outcome, Tries
from tolka.service.quirks import quirks_of
from tolka.service.text.checks.attempt import Output
from tolka.service.text.formats import Format
from tolka.service.text.split.passages import SentenceSplitter

_WORD = re.compile(r"\w+")


class FakeModel:
    """Translates by a function, and aligns words that are equal but for case or that `pairs` names."""

    def __init__(
        self,
        function: Callable[[str], str | Output] = str,
        *,
        retry: Callable[[str], str | Output] | None = None,
        pairs: Mapping[str, str] | None = None,
        max_tokens: int = 200,
        alphabet: Callable[[str], bool] = lambda c: c.isascii() or c in "äöüéß“”’–",
    ) -> None:
        self.max_tokens = max_tokens
        self.can_spell = alphabet
        self.seen: list[str] = []
        self.alignments = 0
        self._functions = (function, retry or function)
        self._pairs = pairs or {}

    def count_tokens(self, text: str) -> int:
        return len(text) // 4 + 1

    async def translate(self, sentence: str, *, another_way: bool = False) -> Output:
        assert self.count_tokens(sentence) <= self.max_tokens
        self.seen.append(sentence)
        result = self._functions[another_way](sentence)
        return Output(quirks_of("other").fill_gaps(result, "")) if isinstance(result, str) else result

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        self.alignments += 1
        sources = {word[0].lower(): word.span() for word in _WORD.finditer(sentence)}
        return tuple(
            WordLink(*sources[source], *word.span())
            for word in _WORD.finditer(translation)
            if (source := self._pairs.get(word[0], word[0]).lower()) in sources
        )


def shout(sentence: str) -> str:
    """A translation that shows which text reached the model."""
    return sentence.upper()


def reverse(sentence: str) -> str:
    return " ".join(reversed(sentence.upper().split()))


def run(
    text: str,
    model: FakeModel,
    format: Format = Format.TEXT,
    glossary: Mapping[str, str] | None = None,
    source: str = "en",
    target: str = "de",
) -> Outcome:
    document = format.read(text, SentenceSplitter(model, source, target, glossary or {}))
    return asyncio.run(Tries(model, REMEDIES).join(document))


def seen_in(text: str, format: Format = Format.TEXT, **options: object) -> list[str]:
    assert run(text, FakeModel(**options), format).text == text
    model = FakeModel(shout, **options)
    run(text, model, format)
    return model.seen
