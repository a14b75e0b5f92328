"""Android's strings.xml: strings, arrays and plurals."""

import re
from collections.abc import Iterator
from functools import partial

from tolka.service.errors import InvalidRequestError
from tolka.service.text.chunks import Kind
from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.backslashes import unescaped
from tolka.service.text.formats.catalogues.inline import Content
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.catalogues.plurals import Form, plural_edits
from tolka.service.text.formats.splicing import Edit, space_before, spliced
from tolka.service.text.formats.xml_tree import Element, declare_utf8, parse
from tolka.service.text.units import Splitter

_REFERENCE = re.compile(r"\s*[@?][\w:./+*-]+\s*")
_QUOTED = re.compile(r'\s*"((?:[^"\\]|\\.)*+)"\s*', re.DOTALL)
_UNFIT_FOR_XML = {code: f"\\u{code:04x}" for code in (*range(32), 0xFFFE, 0xFFFF)}
_ESCAPES = _UNFIT_FOR_XML | str.maketrans({"\\": "\\\\", '"': '\\"', "'": "\\'", "\n": "\\n", "\t": "\\t"})


def read(text: str, splitter: Splitter) -> Document:
    root = parse(text)
    if root.name != "resources":
        raise InvalidRequestError("The XML is not Android's strings: its root is not <resources>. Name another format.")
    wanted = (each for each in root.children if "false" not in (each.get("translatable"), root.get("translatable")))
    return spliced(text, [*declare_utf8(text), *(edit for each in wanted for edit in _edits(each, Messages(splitter)))])


def _edits(resource: Element, messages: Messages) -> Iterator[Edit]:
    items = [each for each in resource.children if each.name == "item" and each.get("translatable") != "false"]
    forms = {
        item.get("quantity"): Form(item.start, item.end, quantity.start(2) + 1, partial(_value, item, messages))
        for item in items
        if (quantity := item.find_attribute("quantity"))
    }
    if resource.name == "string":
        yield _value(resource, messages)
    elif resource.name == "plurals" and "other" in forms:
        separator = space_before(resource.text, forms["other"].start)
        yield from plural_edits(resource.text, forms, separator, messages.target_tag)
    elif resource.name in ("string-array", "plurals"):
        yield from (_value(item, messages) for item in items)


def _value(element: Element, messages: Messages, sample: int | None = None) -> Edit:
    content = Content(element, lambda each: Kind.SPAN if each.local == "g" else Kind.OPEN)
    if _REFERENCE.fullmatch(content.text):
        return Edit(element.inner_start, element.inner_end, [content.raw])
    quoted = _QUOTED.fullmatch(content.text)
    # Outside quotes, Android reads any run of spaces as one, and drops a quote that is not escaped.
    bare = re.sub(r'(\\.)|"', lambda each: each[1] or "", re.sub(r"[ \t\r\n]+", " ", content.text).strip(" "))
    text = unescaped(quoted[1] if quoted else bare)

    def encode(translation: str) -> str:
        escaped = re.sub(r"^(?=[@?])", r"\\", translation.translate(_ESCAPES))
        return f'"{escaped}"' if quoted else re.sub(r"^ | $|(?<= ) ", r"\\u0020", escaped)

    messages = messages if sample is None else messages.counting(sample, text)
    return Edit(element.inner_start, element.inner_end, content.translated(messages, text, encode))
