"""Translates the parts of a document. A sentence is tried, checked and remedied until a try can be kept."""

import asyncio
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from tolka.service.messages import TranslationWarning, WarningKind, WordLink
from tolka.service.text.checks import CHECKS, UNUSUAL_LENGTHS, Check
from tolka.service.text.checks.attempt import Output, Try
from tolka.service.text.checks.wording import invents
from tolka.service.text.chunks import raw_of
from tolka.service.text.document import Deferred, Document, Group, Rerouted, Segment
from tolka.service.text.restore import offsets
from tolka.service.text.restore.restoring import restore
from tolka.service.text.restore.tagging import NeedsAlignmentError, NoPlaceError
from tolka.service.text.restore.tidying import tidy
from tolka.service.text.split.sentences import Sentence
from tolka.service.text.words import ends_unspaced

_AT_ONCE = 32  # one huge paragraph must not flood the model's queue
_LONGEST_FINISHED_ON_LOOP = 4000  # characters

SOURCE_KEPT = TranslationWarning(
    WarningKind.SOURCE_KEPT, "The model gave no usable translation of a sentence, so it was left as it was."
)
_UNUSUAL_LENGTH = TranslationWarning(
    WarningKind.UNUSUAL_LENGTH, "The translation of a sentence is far shorter or longer than its source. Check it."
)


class Model(Protocol):
    async def translate(self, sentence: str, *, another_way: bool = False) -> Output:
        """`another_way` is a wider search that may not repeat itself."""

    async def align(self, sentence: str, translation: str) -> tuple[WordLink, ...]:
        """Link each word of the translation to its likeliest source word. Costs most of a translation."""

    def by_way_of(self, route: Hashable) -> "Model": ...


class Outcome(NamedTuple):
    text: str
    warnings: tuple[TranslationWarning, ...] = ()
    scores: tuple[float, ...] = ()  # one for each try that was kept
    links: tuple[WordLink, ...] = ()  # if they were asked for: between `source` and `text`
    source: str | None = None  # None: `text`

    @property
    def score(self) -> float:
        return math.fsum(self.scores) / max(len(self.scores), 1)

    def with_warning(self, warning: TranslationWarning) -> "Outcome":
        return self._replace(warnings=(warning, *self.warnings))


def concatenated(outcomes: Sequence[Outcome], with_links: bool) -> Outcome:
    if len(outcomes) == 1 and not with_links and not outcomes[0].links:
        return outcomes[0]
    whole = Outcome(
        "".join([each.text for each in outcomes]),
        tuple([warning for each in outcomes for warning in each.warnings]),
        tuple([score for each in outcomes for score in each.scores]),
    )
    if not with_links:
        return whole
    sources = [each.text if each.source is None else each.source for each in outcomes]
    links: list[WordLink] = []
    read = written = 0
    for each, source in zip(outcomes, sources, strict=True):
        links += offsets.shifted(each.links, read, written)
        read, written = read + len(source), written + len(each.text)
    return whole._replace(links=tuple(links), source="".join(sources))


class Apply(Protocol):
    async def __call__(self, kept: Try, faults: set[Check], tries: "Tries") -> Try | Document | Outcome | None:
        """Another try; or parts to translate in the sentence's place; or what it comes to; or nothing."""


class Remedy(NamedTuple):
    apply: Apply
    after: set[Check]  # any of these faults calls for it
    unless: set[Check] | None = None  # a new try with any of these is not kept


class Tries(NamedTuple):
    model: Model
    remedies: Sequence[Remedy]
    wary: bool = False  # these are parts of a sentence that led the model to invent, so less doubt is enough
    aligns: bool = False

    async def translate(self, segment: Segment) -> Outcome:
        if not isinstance(segment, Sentence):
            return await self._compound(segment)
        if segment.gap is not None:
            outcome = await self.translate(segment._replace(gap=None))
            gap = Outcome(_gap_after(outcome.text, segment), source=segment.gap)
            return concatenated([outcome, gap], self.aligns)
        kept = await self.ask(segment, segment.masked.text)
        faults = _faults(kept)
        for remedy in self.remedies if faults else ():
            match await remedy.apply(kept, faults, self) if faults & remedy.after else None:
                case Try() as other if (found := _faults(other)).isdisjoint(remedy.unless or ()):
                    kept, faults = other, found
                case list() as parts:
                    return await self._replace(wary=self.wary or invents in faults).join(parts)
                case Outcome() as outcome:
                    return outcome
        return await self.finish(kept, faults)

    async def ask(self, sentence: Sentence, source: str, another_way: bool = False, first: str = "") -> Try:
        output = await self.model.translate(source, another_way=another_way)
        output = output._replace(doubtful=True) if self.wary and output.shaky else output
        text = tidy(sentence.masked.text, output.text, sentence.context.target, is_fragment=sentence.is_fragment)
        return Try(sentence, source, output, text, another_way, first or source)

    async def finish(self, kept: Try, faults: set[Check]) -> Outcome:
        """With its markup put back."""
        sentence = kept.sentence
        links = await self.model.align(sentence.masked.text, kept.text) if self.aligns else None
        try:
            parts = raw_of(sentence.chunks) if kept.text == sentence.masked.text else await self._restore(kept, links)
        except NoPlaceError:
            return await self.join(sentence.around())
        outcome = await self.join(parts)
        outcome = Outcome(outcome.text, outcome.warnings, (kept.output.score, *outcome.scores))
        if links is not None:
            written = [(part, (await self.join([part])).text) for part in parts]
            links = offsets.in_place(sentence, kept.text, links, written)
            outcome = outcome._replace(links=links, source=offsets.source_of(sentence))
        return outcome.with_warning(_UNUSUAL_LENGTH) if faults & UNUSUAL_LENGTHS else outcome

    async def join(self, parts: Document) -> Outcome:
        segments = [part for part in parts if not isinstance(part, str)]
        if not segments:
            return Outcome("".join(map(str, parts)))
        outcomes = [await self.translate(segments.pop())] if len(segments) == 1 else []  # a task takes kilobytes
        for first in range(0, len(segments), _AT_ONCE):
            tasks = [asyncio.create_task(self.translate(each)) for each in segments[first : first + _AT_ONCE]]
            try:
                outcomes += await asyncio.gather(*tasks)
            finally:
                for task in tasks:  # when one fails, gather leaves the others running
                    task.cancel()
        found = iter(outcomes)
        whole = concatenated([Outcome(part) if isinstance(part, str) else next(found) for part in parts], self.aligns)
        return whole._replace(warnings=tuple(dict.fromkeys(whole.warnings)))

    async def _restore(self, kept: Try, links: Sequence[WordLink] | None) -> Document:
        try:
            return restore(kept.sentence, kept.text, links)
        except NeedsAlignmentError:
            return restore(kept.sentence, kept.text, await self.model.align(kept.sentence.masked.text, kept.text))

    async def _compound(self, segment: Segment) -> Outcome:
        if isinstance(segment, Group):
            return await self._group(segment)
        if isinstance(segment, Deferred):
            return await self.join(segment.split(segment.text))
        assert isinstance(segment, Rerouted)
        return await self._replace(model=self.model.by_way_of(segment.route)).join(segment.parts)

    async def _group(self, group: Group) -> Outcome:
        """If moving the markup spoils it, the markup stays where it was."""
        if not group.finish:
            return await self.join(group.parts)
        for in_place in (False, True):
            parts = await asyncio.to_thread(_in_place, group.parts) if in_place else group.parts
            outcome = await self.join(parts)
            is_long = len(outcome.text) > _LONGEST_FINISHED_ON_LOOP
            text = await asyncio.to_thread(group.finish, outcome.text) if is_long else group.finish(outcome.text)
            if text is not None:
                links = outcome.links and offsets.moved(outcome.links, offsets.stay, offsets.mover(outcome.text, text))
                return outcome._replace(text=text, links=links)
        return Outcome(group.source, (SOURCE_KEPT,))


def _in_place(parts: Document) -> Document:
    return [inner for part in parts for inner in (part.around() if isinstance(part, Sentence) else [part])]


def _gap_after(translation: str, sentence: Sentence) -> str:
    """A sentence that comes back as it was keeps its gap. Thai has no space between words, but has one here."""
    if translation == "".join([part for part in raw_of(sentence.chunks) if isinstance(part, str)]):
        return sentence.gap or ""
    return "" if ends_unspaced(translation) and not sentence.context.target.spaces_sentences else " "


def _faults(attempt: Try) -> set[Check]:
    return {check for check in CHECKS if check(attempt)}
