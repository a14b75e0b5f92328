"""HTML: blocks end a passage, inline tags travel with their words, and code is kept."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape, unescape
from typing import NamedTuple

from tolka.service.text.chunks import Kind, Piece, literal, raw_of, space, span, tag, text_of
from tolka.service.text.document import Document, Model, Rendered, Segment
from tolka.service.text.formats.html_tokens import RAW_TEXT_ELEMENTS, Attribute, Markup, attributes_of, find_markup
from tolka.service.text.groups import as_one
from tolka.service.text.restore.restoring import Escape
from tolka.service.text.split.passages import Splitter
from tolka.service.text.words import has_words, primary_language


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _names(
    "address article aside audio base blockquote body br button canvas caption center col colgroup dd details dialog"
    " dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html"
    " iframe label legend li link main menu meta nav noscript object ol optgroup option p pre rp rt script search"
    " section select source style summary table tbody td template textarea tfoot th thead title tr track ul video"
)
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_KEPT = _names("code kbd math pre samp svg tt var") | frozenset(RAW_TEXT_ELEMENTS)
# The elements that a start tag ends, since their end tags may be left out.
_ENDED_BY = {
    **dict.fromkeys(_names("blockquote div dl h1 h2 h3 h4 h5 h6 hr ol p pre section table ul"), ("p",)),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    "li": ("p", "li"),
    "option": ("option",),
    "tr": ("p", "td", "th", "tr"),
}
_TRANSLATED_ATTRIBUTES = _names("alt aria-label placeholder title")
_DESCRIPTIONS = _names("description og:description og:title twitter:description twitter:title")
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


def split_html(text: str, splitter: Splitter, view: str | None = None, nesting: Nesting | None = None) -> Document:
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


def read_text(raw: str, view: str) -> Iterator[Piece]:
    done = 0
    for match in _SPECIAL.finditer(view):
        start, end = match.span()
        if start > done:
            yield literal(raw[done:start])
        done = end
        if match["space"]:
            yield space(raw[start:end])
        elif (decoded := unescape(match[0])) != match[0] and len(decoded) <= 2:
            yield Piece(Kind.TEXT, decoded, match[0])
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
        self._passage: list[Piece] = []
        self._kept: Document = []  # an inline element that is not translated, so far
        self._nesting = nesting

    def add(self, pieces: Iterable[Piece]) -> None:
        if self._nesting.keeps:
            self._kept += raw_of(pieces)
        else:
            self._passage += pieces

    def add_boundary(self, raw: str | Segment) -> None:
        for items in _separate_items(self._passage):
            self._document += self._splitter.split(items, self._escape)
        self._document += [*self._kept, raw]
        self._passage, self._kept = [], []

    def add_markup(self, markup: Markup, raw: str) -> None:
        if markup.opens:
            self._add_start_tag(markup.name, raw, is_empty=markup.closes or markup.name in _VOID)
        elif markup.closes:
            self._add_end_tag(markup.name, raw)
        else:
            self.add([tag(Kind.POINT, raw)])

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
        language = primary_language(attributes.get("lang", ""))
        is_foreign_phrase = name not in _BLOCKS and language not in (
            "",
            primary_language(self._splitter.job.source_language),
        )
        return not self._nesting.keeps and not is_foreign_phrase

    def _rewrite(self, raw: str, attributes: list[Attribute], prose: frozenset[str]) -> str | Segment:
        parts: Document = []
        done = 0
        for attribute in attributes:
            if attribute.name in ("lang", "xml:lang") and attribute.value:
                value: str | Segment = escape(self._splitter.job.target_language)
            elif attribute.name in prose:
                value = as_one(self._splitter.split(list(read_text(attribute.value, attribute.value)), escape))
            else:
                continue
            if not attribute.quoted and attribute.name in prose:
                value = _UnquotedValue(attribute.value, value)
            parts += [raw[done : attribute.start], value]
            done = attribute.end
        return as_one([*parts, raw[done:]]) if parts else raw


@dataclass(frozen=True, slots=True)
class _UnquotedValue:
    """An attribute's value that needs quotes once it is translated."""

    source: str
    value: str | Segment

    @property
    def size(self) -> int:
        return len(self.source)

    async def translate(self, model: Model) -> Rendered:
        rendered = Rendered(self.value) if isinstance(self.value, str) else await self.value.translate(model)
        if rendered.text == self.source:
            return rendered
        return Rendered('"' + rendered.text.replace('"', "&quot;") + '"', rendered.warnings)


def _separate_items(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Menus are not sentences: part links that have no words between them, and elements that only a style parts."""
    depth, outside_links = 0, []
    for piece in pieces:
        if piece.name == "a":
            depth = max(0, depth + (1 if piece.kind is Kind.OPEN else -1))
        elif not depth:
            outside_links.append(piece)
    only_links = not has_words(text_of(outside_links))

    start = boundary = 0
    previous, closed = "", False
    for index, piece in enumerate(pieces):
        if piece.kind is Kind.CLOSE:
            boundary, closed = index + 1, True
            if only_links and piece.name == "a":
                yield pieces[start:boundary]
                start = boundary
        elif piece.text:
            if closed and start < boundary < index and previous.isalnum() and piece.text[:2].istitle():
                yield pieces[start:boundary]
                start = boundary
            previous, closed = piece.text[-1], False
    if start < len(pieces):
        yield pieces[start:]
