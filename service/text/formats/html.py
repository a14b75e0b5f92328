"""HTML: blocks end a passage, inline tags travel with their words, and code is kept."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from html import escape, unescape
from typing import NamedTuple

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk, Kind, literal, raw_of, space, span, tag, text_of
from tolka.service.text.document import GROUP_BYTES, Document, Group, Segment, as_one
from tolka.service.text.formats.html_tokens import RAW_TEXT_ELEMENTS, Attribute, Markup, attributes_of, find_markup
from tolka.service.text.units import Escape, Splitter, Unit
from tolka.service.text.words import has_words, primary_language, word_set

_BLOCKS = word_set(
    "address article aside audio base blockquote body br button canvas caption center col colgroup dd details dialog"
    " dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html"
    " iframe label legend li link main menu meta nav noscript object ol optgroup option p pre rp rt script search"
    " section select source style summary table tbody td template textarea tfoot th thead title tr track ul video"
)
_PRINTS = re.compile(r"<\?(?:=|php\s+(?:echo|print|_e|esc_\w+_e|the_))")  # PHP that stands for a word
_VOID = word_set("area base br col embed hr img input link meta param source track wbr")
_KEPT = word_set("code kbd math pre samp svg tt var") | frozenset(RAW_TEXT_ELEMENTS)
# The elements that a start tag ends, since their end tags may be left out.
_ENDED_BY = {
    **dict.fromkeys(word_set("blockquote div dl h1 h2 h3 h4 h5 h6 hr ol p pre section table ul"), ("p",)),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    "li": ("p", "li"),
    "option": ("option",),
    "tr": ("p", "td", "th", "tr"),
}
_TRANSLATED_ATTRIBUTES = word_set("alt aria-label placeholder title")
_DESCRIPTIONS = word_set("description og:description og:title twitter:description twitter:title")
# An icon font draws its picture from an English word.
_KEPT_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)\S*)(?!\S)")
_SPECIAL = re.compile(r"(?P<space>[ \t\r\n\f]{2,}|[\t\r\n\f])|&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]\w{1,31});?")
_LOWER_CASE_AHEAD = re.compile(r"\s{0,200}[a-zà-öø-ÿ]")


class _Element(NamedTuple):
    name: str
    keeps_content: bool


@dataclass(slots=True)
class Nesting:
    """The elements that are open, the innermost last."""

    elements: list[_Element] = field(default_factory=list)
    names: Counter[str] = field(default_factory=Counter)

    @property
    def keeps(self) -> bool:
        return bool(self.elements) and self.elements[-1].keeps_content

    @property
    def innermost(self) -> str:
        return self.elements[-1].name if self.elements else ""

    def open(self, name: str, *, keeps_content: bool) -> None:
        self.elements.append(_Element(name, keeps_content))
        self.names[name] += 1

    def close(self, name: str) -> None:
        while self.names[name]:
            closed = self.elements.pop().name
            self.names[closed] -= 1
            if closed == name:
                return


def escape_text(text: str) -> str:
    return escape(text, quote=False)


def read(text: str, splitter: Splitter, view: str | None = None, nesting: Nesting | None = None) -> Document:
    """`view` is the text with whatever an enclosing format put in it blanked out."""
    view = text if view is None else view
    flow = Flow(splitter, escape_text, nesting or Nesting())
    done = 0
    for markup in find_markup(view):
        flow.add(read_text(text[done : markup.start], view[done : markup.start]))
        raw = text[markup.start : markup.end]
        if markup.name == "br" and _LOWER_CASE_AHEAD.match(view, markup.end):
            flow.add([space(raw, Kind.WRAP)])
        else:
            flow.add_markup(markup, raw)
        done = markup.end
    flow.add(read_text(text[done:], view[done:]))
    return flow.finish()


def read_text(raw: str, view: str) -> Iterator[Chunk]:
    done = 0
    for match in current_budget().fitting(_SPECIAL.finditer(view)):
        start, end = match.span()
        if start > done:
            yield literal(raw[done:start])
        done = end
        if match["space"]:
            yield space(raw[start:end])
        elif (decoded := unescape(match[0])) != match[0] and len(decoded) <= 2:
            yield Chunk(Kind.TEXT, decoded, match[0])
        else:
            yield span(match[0]) if match[0].endswith(";") else literal(match[0])
    if done < len(raw):
        yield literal(raw[done:])


def _prose_attributes(name: str, values: dict[str, str]) -> frozenset[str]:
    if name == "meta" and values.get("name", values.get("property")) in _DESCRIPTIONS:
        return _TRANSLATED_ATTRIBUTES | {"content"}
    # A form sends the value of a button that has a name, and its server may depend on that.
    if name == "input" and values.get("type") in ("button", "reset", "submit") and "name" not in values:
        return _TRANSLATED_ATTRIBUTES | {"value"}
    return _TRANSLATED_ATTRIBUTES


class Flow:
    """Gathers text and tags, in order, into a document. Markdown uses it too, since it may hold HTML."""

    def __init__(self, splitter: Splitter, escape: Escape, nesting: Nesting) -> None:
        self._splitter = splitter
        self._escape = escape
        self._document: Document = []
        self._passage: list[Chunk] = []
        self._kept: Document = []  # an inline element that is not translated, so far
        self._nesting = nesting
        self._budget = current_budget()

    def add(self, chunks: Iterable[Chunk]) -> None:
        if self._nesting.keeps:
            self._kept += raw_of(chunks)
        else:
            self._passage += chunks
            self._budget.fit(len(self._passage))

    def add_boundary(self, raw: str | Segment) -> None:
        for items in _separate_items(self._passage):
            self._document += self._splitter.split(Unit(items, self._escape))
        self._document += [*self._kept, raw]
        self._passage, self._kept = [], []

    def add_markup(self, markup: Markup, raw: str) -> None:
        self._budget.fit(len(self._passage) + len(self._nesting.elements) // 2)
        if markup.opens:
            self._add_start_tag(markup.name, raw, is_empty=markup.closes or markup.name in _VOID)
        elif markup.closes:
            self._add_end_tag(markup.name, raw)
        else:
            self.add([span(raw) if _PRINTS.match(raw) else tag(Kind.POINT, raw)])

    def finish(self) -> Document:
        self.add_boundary("")
        return self._document

    def _add_start_tag(self, name: str, raw: str, *, is_empty: bool) -> None:
        while self._nesting.innermost in _ENDED_BY.get(name, ()):
            self._nesting.close(self._nesting.innermost)
        attributes = list(attributes_of(raw))
        was_keeping = self._nesting.keeps
        values = {attribute.name: attribute.value.lower() for attribute in attributes}
        translated = self._is_translated(name, values)
        rewritten = self._rewrite(raw, attributes, _prose_attributes(name, values)) if translated else raw
        if not is_empty:
            self._nesting.open(name, keeps_content=not translated or name in _KEPT)
        if name in _BLOCKS or (was_keeping and translated):
            self.add_boundary(rewritten)
        elif self._nesting.keeps:
            self._kept.append(rewritten)
        elif not is_empty:
            self._passage.append(tag(Kind.OPEN, rewritten, name))
        elif name == "wbr":
            self._passage.append(tag(Kind.POINT, rewritten))
        else:
            self._passage.append(span(rewritten, Kind.ORNAMENT if name == "img" else Kind.SPAN))

    def _add_end_tag(self, name: str, raw: str) -> None:
        was_keeping = self._nesting.keeps
        self._nesting.close(name)
        if name in _BLOCKS or (self._nesting.keeps and not was_keeping):
            self.add_boundary(raw)
        elif was_keeping and not self._nesting.keeps:
            self._passage.append(span(as_one([*self._kept, raw])))
            self._kept = []
        else:
            self.add([tag(Kind.CLOSE, raw, name)])

    def _is_translated(self, name: str, attributes: dict[str, str]) -> bool:
        if attributes.get("translate") == "no" or _KEPT_CLASS.search(attributes.get("class", "")):
            return False
        if attributes.get("translate") == "yes":
            return True
        language, source = primary_language(attributes.get("lang", "")), self._splitter.source.code
        is_foreign_phrase = name not in _BLOCKS and language and source not in ("", language)
        return not self._nesting.keeps and not is_foreign_phrase

    def _rewrite(self, raw: str, attributes: list[Attribute], prose: frozenset[str]) -> str | Segment:
        parts: Document = []
        done = 0
        for attribute in attributes:
            if attribute.name in ("lang", "xml:lang") and attribute.value:
                value: str | Segment = escape(self._splitter.target_tag)
                self._budget.grow(len(self._splitter.target_tag))
            elif attribute.name in prose:
                unit = Unit(list(read_text(attribute.value, attribute.value)), escape, attribute.name)
                value = as_one(self._splitter.split(unit))
            else:
                continue
            if not attribute.quoted and attribute.name in prose:
                value = Group([value], partial(_quote_if_changed, attribute.value))
            self._budget.hold(0 if isinstance(value, str) else GROUP_BYTES * (2 - attribute.quoted))
            parts += [raw[done : attribute.start], value]
            done = attribute.end
        return as_one([*parts, raw[done:]]) if parts else raw


def _quote_if_changed(source: str, value: str) -> str:
    return value if value == source else '"' + value.replace('"', "&quot;") + '"'


def _separate_items(chunks: list[Chunk]) -> Iterator[list[Chunk]]:
    """Menus are not sentences: part links that have no words between them, and elements that only a style parts."""
    depth, outside_links = 0, []
    for chunk in chunks:
        if chunk.name == "a":
            depth = max(0, depth + (1 if chunk.kind is Kind.OPEN else -1))
        elif not depth:
            outside_links.append(chunk)
    only_links = not has_words(text_of(outside_links))

    start = boundary = 0
    previous, closed = "", False
    for index, chunk in enumerate(chunks):
        if chunk.kind is Kind.CLOSE:
            boundary, closed = index + 1, True
            if only_links and chunk.name == "a":
                yield chunks[start:boundary]
                start = boundary
        elif chunk.text:
            if closed and start < boundary < index and previous.isalnum() and chunk.text[:2].istitle():
                yield chunks[start:boundary]
                start = boundary
            previous, closed = chunk.text[-1], False
    if start < len(chunks):
        yield chunks[start:]
