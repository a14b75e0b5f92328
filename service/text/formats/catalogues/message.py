"""One message: plain text with placeholders, ICU's choices and, from XML, inline elements."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import OBJECT, Chunk, Kind, literal
from tolka.service.text.document import Document, Group, compact
from tolka.service.text.formats import plain
from tolka.service.text.formats.catalogues.choices import Branch, find_choice, in_whole_sentences
from tolka.service.text.formats.catalogues.plurals import CATEGORIES, COUNT, LARGE_ONE, needs_the_count, plural_samples
from tolka.service.text.rules import LanguageRules
from tolka.service.text.units import Splitter, Unit

INLINE = re.compile("[\U000f0000-\U0010fffd]")
"""The characters that stand for inline elements in a message."""

_DEEPEST_CHOICE = 8
_MESSAGE_BYTES = 800
_ANY_PLACEHOLDER = re.compile(r"%(?:\d\$|\(\w+\))?s|\{\w*\}")


@dataclass(frozen=True)
class Messages:
    """A splitter for catalogues."""

    splitter: Splitter
    inline: Mapping[str, Chunk] = field(default_factory=dict)
    count: re.Pattern[str] | None = None
    sample: int | None = None  # the number that the model is shown for the count, so that it can make words agree

    @property
    def source(self) -> LanguageRules:
        return self.splitter.source

    @property
    def target_tag(self) -> str:
        return self.splitter.target_tag

    def translated(self, text: str, write: Callable[[str], str], raw: str | None = None) -> Document:
        """`write` encodes its translation. `raw` is written instead if that is the same as `text`."""

        def finish(translation: str) -> str:
            return write(translation) if translation != whole else write(text) if raw is None else raw

        current_budget().hold(_MESSAGE_BYTES)
        parts = compact(self._read(whole := in_whole_sentences(text), 0))
        return (
            [finish("".join(map(str, parts)))]
            if all(isinstance(each, str) for each in parts)
            else [Group(parts, finish)]
        )

    def counting(self, sample: int | None, text: str) -> "Messages":
        is_alone = not COUNT.search(text) and len(_ANY_PLACEHOLDER.findall(text)) == 1
        return replace(self, count=_ANY_PLACEHOLDER if is_alone else COUNT, sample=sample)

    def split(self, unit: Unit) -> Document:
        chunks = [part for chunk in unit.chunks for part in _cut(chunk, INLINE, self.inline.get)]
        if self.count:
            name = "" if self.sample is None else str(self.sample)
            chunks = [
                part
                for each in chunks
                for part in _cut(each, self.count, lambda raw: Chunk(Kind.SPAN, OBJECT, raw, name))
            ]
        return self.splitter.split(unit._replace(chunks=chunks))

    def _read(self, text: str, depth: int) -> Document:
        current_budget().spend(1 + len(text))  # each new plural form reads its text again, with the choices in it
        document: Document = []
        done = 0
        while depth < _DEEPEST_CHOICE and (choice := find_choice(text, done)):
            document += [*plain.read(text[done : choice.start], self), choice.opening]
            for branch, messages in self._for_target(choice.variable, choice.kind, choice.branches):
                document += [branch.head, *messages._read(branch.text, depth + 1), branch.closing]
            document.append(choice.closing)
            done = choice.end
        return [*document, *plain.read(text[done:], self)]

    def _for_target(self, variable: str, kind: str, branches: list[Branch]) -> Iterator[tuple[Branch, "Messages"]]:
        given = {branch.name: branch for branch in branches}
        count = re.compile(rf"#|\{{{variable}\}}")
        if kind != "plural" or "other" not in given or not self.target_tag:
            yield from (
                (branch, self if kind in ("select", "choice") else replace(self, count=count, sample=None))
                for branch in branches
            )
            return
        samples = plural_samples(self.target_tag)
        for branch in branches:
            if branch.name == "other":
                for name in (each for each in samples if each not in given):
                    origin = (
                        given.get("=1", branch)
                        if name == "one" and count.search(given.get("=1", branch).text)
                        else branch
                    )
                    yield origin._replace(name=name), replace(self, count=count, sample=samples[name])
            if branch.name == "one" and needs_the_count(self.target_tag, branch.text, given["other"].text, count):
                yield branch._replace(text=given["other"].text), replace(self, count=count, sample=LARGE_ONE)
            elif branch.name in samples or branch.name not in CATEGORIES:
                yield branch, replace(self, count=count, sample=samples.get(branch.name))


def _cut(chunk: Chunk, pattern: re.Pattern[str], make: Callable[[str], Chunk | None]) -> Iterator[Chunk]:
    done = 0
    for match in pattern.finditer(chunk.text) if chunk.kind is Kind.TEXT else ():
        if made := make(match[0]):
            yield from (literal(chunk.text[done : match.start()]), made)
            done = match.end()
    yield literal(chunk.text[done:]) if done else chunk
