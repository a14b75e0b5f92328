"""An XML text as a tree of offsets. Expat checks it, and no entity that it declares is ever expanded."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.parsers import expat

from tolka.service.errors import InvalidRequestError
from tolka.service.text.budget import current_budget
from tolka.service.text.formats.splicing import Edit, malformed

MAX_DEPTH = 200
_FED_CHARACTERS = 1 << 16  # at a time, since expat holds the interpreter's lock
_TAG_BYTES = 170
_QUOTED = r""""[^"]*+"|'[^']*+'"""
_TOKEN = re.compile(
    rf"<(?:(/?)([^\s/>!?]++)(?:[^>\"']++|{_QUOTED})*+>|!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>|!(?:[^<>\"']++|{_QUOTED})*+)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\s([^\s=]++)\s*+=\s*+({_QUOTED})")
_NONE: list["Element"] = []


@dataclass(slots=True, eq=False)
class Element:
    """Comments and the like are elements with no name."""

    text: str  # of the whole file
    name: str  # with its prefix
    start: int
    inner_start: int
    inner_end: int
    end: int
    children: list["Element"]

    @property
    def local(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def outer(self) -> str:
        return self.text[self.start : self.end]

    @property
    def inner(self) -> str:
        return self.text[self.inner_start : self.inner_end]

    @property
    def tags(self) -> tuple[str, str]:
        return self.text[self.start : self.inner_start], self.text[self.inner_end : self.end]

    def get(self, attribute: str) -> str:
        found = self.find_attribute(attribute)
        return html.unescape(found[2][1:-1]) if found else ""

    def set(self, attribute: str, value: str) -> Edit:
        if found := self.find_attribute(attribute):
            return Edit(*found.span(2), [f'"{html.escape(value)}"'])
        at = self.inner_start - 1 - (self.text[self.inner_start - 2] == "/")
        return Edit(at, at, [f' {attribute}="{html.escape(value)}"'])

    def find_attribute(self, name: str) -> re.Match[str] | None:
        return next(
            (each for each in _ATTRIBUTE.finditer(self.text, self.start, self.inner_start) if each[1] == name), None
        )

    def child(self, local: str) -> "Element | None":
        return next((each for each in self.children if each.local == local), None)

    def descendants(self, *locals: str) -> Iterator["Element"]:
        """The outermost ones with these names."""
        for child in self.children:
            yield from [child] if child.local in locals else child.descendants(*locals)

    def content(self) -> Iterator["str | Element"]:
        """Its children, and the text between them as it is written."""
        done = self.inner_start
        for child in self.children:
            yield from (self.text[done : child.start], child)
            done = child.end
        yield self.text[done : self.inner_end]


def parse(text: str, kind: str = "XML") -> Element:
    """The root."""
    _check(text, kind)
    unclosed = [Element(text, "", 0, 0, len(text), len(text), [])]
    budget = current_budget()
    names: dict[str | None, str] = {None: ""}
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        budget.hold(_TAG_BYTES)
        if token[1]:
            closed = unclosed.pop()
            closed.inner_end, closed.end = start, end
            continue
        is_open = bool(token[2]) and text[end - 2] != "/"
        element = Element(text, names.setdefault(token[2], token[2]), start, end, end, end, [] if is_open else _NONE)
        unclosed[-1].children.append(element)
        if is_open:
            unclosed.append(element)
            if len(unclosed) > MAX_DEPTH:
                raise InvalidRequestError(f"The {kind} is nested {MAX_DEPTH} levels deep or more. Flatten it.")
    return next(each for each in unclosed[0].children if each.name)


def declare_utf8(text: str) -> list[Edit]:
    declared = re.match(r"""<\?xml[^>]*?encoding\s*=\s*["'](?!(?i:utf-8))([\w.-]+)""", text)
    return [Edit(*declared.span(1), ["UTF-8"])] if declared else []


def _check(text: str, kind: str) -> None:
    parser = expat.ParserCreate()
    parser.DefaultHandler = len  # with any such handler, expat leaves references as they are
    try:
        for start in range(0, len(text), _FED_CHARACTERS):
            parser.Parse(text[start : start + _FED_CHARACTERS])
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise malformed(kind, error.lineno, expat.ErrorString(error.code)) from None
