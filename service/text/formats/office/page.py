"""The HTML page that stands for a document's text, and the way back from its translation."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

from tolka.service.text.formats.office.archive import Archive
from tolka.service.text.formats.xml_tree import Element, parse
from tolka.service.text.words import has_words

_SEPARATOR = "\n<hr\f>"  # XML cannot hold a form feed
_MARK = re.compile(r"<(/?)\D{1,5}(\d+)\D{0,2}>")

Unpacked = tuple[str, Callable[[str], bytes]]
Later = Callable[[], str]
"""XML that can be written once the translation is there."""


class Role(Enum):
    """What a piece of markup is to the sentence around it, as the HTML that acts so."""

    WORD = "<x{}/>"
    ORNAMENT = "<img i{}>"
    POINT = "<!--{}-->"
    BOUNDARY = "<hr i{}>"


@dataclass
class Paragraph:
    """Words, and markup that is known to the page only by its number."""

    html: list[str] = field(default_factory=list)
    marks: list[Later | tuple[str, str]] = field(default_factory=list)
    styles: set[int] = field(default_factory=set)  # the pairs that are a run's format, and no element
    has_words: bool = False

    def add_text(self, written: str) -> None:
        self.html.append(written)
        self.has_words = self.has_words or has_words(written) or written.isalpha()

    def add(self, markup: Later, role: Role) -> None:
        self.html.append(role.value.format(len(self.marks)))
        self.marks.append(markup)

    def open(self, tags: tuple[str, str], is_style: bool = False) -> str:
        """Returns what closes it."""
        number = len(self.marks)
        self.marks.append(tags)
        self.styles.update([number] * is_style)
        self.html.append(f"<g{number}>")
        return f"</g{number}>"

    def written(self, translation: str, usual: tuple[str, str] = ("", "")) -> Iterator[str]:
        """`usual` goes around words that have no style of their own."""
        styles, pieces = [usual], _MARK.split(translation)
        for words, closes, digits in zip(pieces[::3], [*pieces[1::3], ""], [*pieces[2::3], ""], strict=True):
            if words:
                yield words.join(styles[-1])
            if not digits:
                break
            if callable(mark := self.marks[int(digits)]):
                yield mark()
            elif int(digits) not in self.styles:
                yield mark[bool(closes)]
            else:
                styles = styles[:-1] if closes else [*styles, mark]


class Page:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._blocks: list[str] = []
        self._translations: list[str] = []
        self._parts: dict[str, Later] = {}

    def read(self, part: str) -> Element:
        return parse(self.archive.text(part), f"part {part[:80]!r} of {self.archive.name}")

    def block(self, markup: str) -> Later:
        self._blocks.append(markup)
        return partial(self._translation, len(self._blocks) - 1)

    def paragraph(self, paragraph: Paragraph, unchanged: Later, usual: tuple[str, str] = ("", "")) -> Later:
        if not paragraph.has_words:
            return unchanged
        source = "".join(paragraph.html)
        translation = self.block(source)
        return lambda: unchanged() if translation() == source else "".join(paragraph.written(translation(), usual))

    def language(self) -> Later:
        """The target's tag, which translating a page writes into it."""
        marked = self.block('<p lang="und"></p>')
        return lambda: html.escape(marked().split('"')[1])

    def rewrite(self, part: str, root: Element, inners: Iterable[tuple[Element, Later]]) -> None:
        self._parts[part] = replacing(root.text, 0, len(root.text), list(inners))

    def replace(self, part: str, whole: Later) -> None:
        self._parts[part] = whole

    def unpacked(self) -> Unpacked:
        def pack(translation: str) -> bytes:
            self._translations = translation.split(_SEPARATOR)
            return self.archive.with_parts({name: part() for name, part in self._parts.items()})

        return _SEPARATOR.join(self._blocks), pack

    def _translation(self, number: int) -> str:
        return self._translations[number]


def replacing(text: str, start: int, end: int, inners: list[tuple[Element, Later]]) -> Later:
    """This stretch of a part, with the content of these elements replaced."""

    def write() -> str:
        pieces, done = [], start
        for element, inner in inners:
            pieces += [text[done : element.inner_start], inner()]
            done = element.inner_end
        return "".join([*pieces, text[done:end]])

    return write
