"""YAML. A lone root key that names the source language, as in Rails, becomes the target's."""

import json
import re
from collections.abc import Container, Iterator
from functools import partial

import yaml
from yaml import MappingNode, Node, ScalarNode

from tolka.service.errors import InvalidRequestError
from tolka.service.text.budget import current_budget
from tolka.service.text.document import Document
from tolka.service.text.formats import plain
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.catalogues.plurals import CATEGORIES, Form, plural_edits
from tolka.service.text.formats.splicing import Edit, line_at, malformed, space_before, spliced
from tolka.service.text.units import Splitter
from tolka.service.text.words import primary_language

_NODE_BYTES = 600
_STRING = "tag:yaml.org,2002:str"
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_SYMBOL = re.compile(r":\w+")  # Ruby's
_NEEDS_NO_QUOTES = re.compile(r"\w(?:[^\n\t:#]|:(?=\S)|(?<=\S)#)*(?<!\s)")
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
_FORMAT_KEYS = ("formats", "order")  # of dates, in Rails


def read(text: str, splitter: Splitter) -> Document:
    reader = _Reader(text, Messages(splitter))
    return spliced(
        text, [edit for root in _roots(text) for edit in (*_root_key(root, splitter), *reader.edits(root, False))]
    )


def read_keys(text: str, splitter: Splitter, keys: Container[str]) -> Document:
    """Only these at the top. What is no YAML stays as it is."""
    try:
        pairs = [pair for root in _roots(text) if isinstance(root, MappingNode) for pair in root.value]
    except InvalidRequestError:
        return [text]
    reader = _Reader(text, Messages(splitter))
    return spliced(text, [edit for key, value in pairs if key.value in keys for edit in reader.edits(value, False)])


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        current_budget().hold(_NODE_BYTES)
        return super().compose_node(parent, index)


def _roots(text: str) -> list[Node]:
    try:
        return list(yaml.compose_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise malformed("YAML", line, re.sub(r",? (?:but found )?'.*", "", error.problem or "")) from None
    except yaml.reader.ReaderError as error:
        raise malformed("YAML", line_at(text, error.position), "a control character") from None
    except RecursionError:
        raise InvalidRequestError("The YAML is nested too deeply. Flatten it.") from None


def _root_key(root: Node, splitter: Splitter) -> Iterator[Edit]:
    keys = (
        [str(key.value) for key, value in root.value if isinstance(value, MappingNode)]
        if isinstance(root, MappingNode)
        else []
    )
    if len(keys) > 1 and splitter.source.code in keys and all(map(_LANGUAGE.fullmatch, keys)):
        raise InvalidRequestError(f"The YAML holds several languages. Give a file with only `{splitter.source.code}`.")
    if isinstance(root, MappingNode) and len(root.value) == 1:
        ((key, value),) = root.value
        is_source = isinstance(key, ScalarNode) and primary_language(key.value) == splitter.source.code
        if is_source and isinstance(value, MappingNode) and splitter.target_tag:
            yield Edit(key.start_mark.index, key.end_mark.index, [_written(key.style, False, splitter.target_tag)])


class _Reader:
    def __init__(self, text: str, messages: Messages) -> None:
        self._text, self._messages = text, messages
        self._seen: set[int] = set()  # an alias is its anchor's node, and is not followed again

    def edits(self, node: Node, in_flow: bool) -> Iterator[Edit]:
        if id(node) in self._seen:
            return
        self._seen.add(id(node))
        if isinstance(node, ScalarNode):
            yield self._value(node, in_flow, None)
        elif not isinstance(node, MappingNode):
            yield from (edit for each in node.value for edit in self.edits(each, bool(getattr(node, "flow_style", 0))))
        elif forms := self._plural_forms(node):
            separator = "," * bool(node.flow_style) + space_before(self._text, forms["other"].start)
            yield from plural_edits(self._text, forms, separator, self._messages.target_tag)
        else:
            self._seen.update(id(key) for key, _ in node.value)
            is_entry = any(key.value == "translation" for key, _ in node.value)  # of go-i18n, as in Hugo
            values = (
                value
                for key, value in node.value
                if not (key.value in _FORMAT_KEYS and _has_codes(value)) and not (is_entry and key.value == "id")
            )
            yield from (edit for each in values for edit in self.edits(each, bool(node.flow_style)))

    def _plural_forms(self, node: MappingNode) -> dict[str, Form]:
        forms = {}
        for key, value in node.value:
            is_form = key.value in CATEGORIES and key.value not in forms and id(value) not in self._seen
            is_simple = isinstance(value, ScalarNode) and value.style not in ("|", ">")
            if not (is_form and is_simple and self._text[value.start_mark.index : value.start_mark.index + 1] != "&"):
                return {}
            start, translate = key.start_mark.index, partial(self._value, value, bool(node.flow_style))
            forms[key.value] = Form(start, value.end_mark.index, start + bool(key.style), translate)
        return forms if {"one", "other"} <= forms.keys() else {}

    def _value(self, node: ScalarNode, in_flow: bool, sample: int | None) -> Edit:
        properties = _PROPERTIES.match(self._text, node.start_mark.index, node.end_mark.index)
        start, end = properties.end() if properties else 0, node.end_mark.index
        raw = self._text[start:end]
        if node.tag != _STRING or _SYMBOL.fullmatch(node.value) or re.search("[\ud800-\udfff]", node.value):
            return Edit(start, end, [raw])
        if node.style in ("|", ">"):  # a block has no escapes, so its lines are text as they stand
            header, newline, body = raw.partition("\n")
            return Edit(start, end, [header + newline, *plain.read(body, self._messages)])
        messages = self._messages if sample is None else self._messages.counting(sample, node.value)
        return Edit(start, end, messages.translated(node.value, partial(_written, node.style, in_flow), raw))


def _has_codes(node: Node) -> bool:
    values = (
        [each[1] if isinstance(each, tuple) else each for each in node.value]
        if not isinstance(node, ScalarNode)
        else []
    )
    return any(
        isinstance(each, ScalarNode) and re.search("%-?[A-Za-z]|^(?:year|month|day)$", each.value) for each in values
    )


def _written(style: str | None, in_flow: bool, text: str) -> str:
    """In the style that it had, if that can hold it."""
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    is_plain = not style and not in_flow and text.isprintable() and _NEEDS_NO_QUOTES.fullmatch(text)
    if is_plain and yaml.resolver.Resolver().resolve(ScalarNode, text, (True, False)) == _STRING:
        return text
    return re.sub(
        "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]",
        lambda each: f"\\u{ord(each[0]):04x}",
        json.dumps(text, ensure_ascii=False),
    )
