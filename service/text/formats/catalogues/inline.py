"""A message that is an XML element's content. Each inline element becomes one character, and then itself again."""

import html
import re
from collections.abc import Callable
from dataclasses import replace

from tolka.service.errors import InvalidRequestError
from tolka.service.text.chunks import Chunk, Kind, span, tag
from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.message import INLINE, Messages
from tolka.service.text.formats.xml_tree import Element

_FIRST, _MOST = 0xF0000, 10_000
_CDATA = re.compile(r"(\s*<!\[CDATA\[)((?:(?!\]\]>).)*+)(\]\]>\s*)", re.DOTALL)
_OPAQUE = re.compile(rf"(&(?!#|(?:amp|lt|gt|quot|apos);)[^;]*;|{INLINE.pattern})")  # the file's own entities

KindOf = Callable[[Element], Kind]
"""OPEN for an element that goes around words; else what it is as a whole."""


class Content:
    def __init__(self, element: Element, kind_of: KindOf) -> None:
        self.raw, self._kind_of = element.inner, kind_of
        self._chunks: dict[str, Chunk] = {}
        self._markup: dict[str, str] = {}
        self._cdata = None if INLINE.search(self.raw) else _CDATA.fullmatch(self.raw)
        self.text = self._cdata[2] if self._cdata else self._flattened(element)

    def translated(self, messages: Messages, text: str, encode: Callable[[str], str] = str) -> Document:
        """`text` is this content with the format's own escapes undone, and `encode` does them again."""
        return replace(messages, inline=self._chunks).translated(
            text, lambda each: self._written(encode(each)), self.raw
        )

    def _written(self, text: str) -> str:
        if self._cdata:
            return self._cdata[1] + text.replace("]]>", "]]]]><![CDATA[>") + self._cdata[3]
        return INLINE.sub(lambda each: self._markup.get(each[0], ""), html.escape(text, quote=False))

    def _flattened(self, element: Element) -> str:
        parts = []
        for part in element.content():
            if isinstance(part, str):
                pieces = enumerate(_OPAQUE.split(part))
                parts += [self._add(each, Kind.SPAN) if number % 2 else html.unescape(each) for number, each in pieces]
            elif part.name and part.inner and self._kind_of(part) is Kind.OPEN:
                opening, closing = part.tags
                parts += [self._add(opening, Kind.OPEN, part.name), self._flattened(part)]
                parts.append(self._add(closing, Kind.CLOSE, part.name))
            else:
                kind = self._kind_of(part) if part.name else Kind.POINT if part.outer[2] == "-" else Kind.SPAN
                parts.append(self._add(part.outer, Kind.SPAN if kind is Kind.OPEN else kind))
        return "".join(parts)

    def _add(self, markup: str, kind: Kind, name: str = "") -> str:
        if len(self._markup) >= _MOST:
            raise InvalidRequestError(f"A message has more than {_MOST:,} inline elements. Split it.")
        character = chr(_FIRST + len(self._markup))
        self._markup[character] = markup
        is_tag = kind in (Kind.OPEN, Kind.CLOSE, Kind.POINT)
        self._chunks[character] = tag(kind, character, name) if is_tag else span(character, kind)
        return character
