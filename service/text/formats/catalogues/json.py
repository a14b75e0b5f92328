"""JSON: flat or nested, with i18next's plurals, ARB's metadata and the layout of browser extensions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tolka.service.errors import InvalidRequestError
from tolka.service.text.budget import current_budget
from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.catalogues.plurals import CATEGORIES, Form, plural_edits
from tolka.service.text.formats.splicing import Edit, malformed, space_before, spliced
from tolka.service.text.units import Splitter

MAX_DEPTH = 100
_TOKEN_BYTES = 250
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+(?:"|\\?$))(\s*+:)?|[][{}]')
_PLURAL_KEY = re.compile(rf'"(.*(?<!_ordinal)_|)({"|".join(CATEGORIES)})"')
_NOTES = ('"description"', '"placeholders"', '"comment"')  # for translators, where they stand beside a message
_MESSAGES = ('"message"', '"defaultMessage"')


class _Member(NamedTuple):
    key: re.Match[str] | None  # None: in a list
    value: "re.Match[str] | list[_Member]"

    @property
    def name(self) -> str:
        return self.key[1] if self.key else ""


def read(text: str, splitter: Splitter) -> Document:
    members = _members(text)
    try:
        json.loads(text, parse_int=len, parse_float=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        raise malformed("JSON", error.lineno, error.msg.removesuffix(" at").lower()) from None
    return spliced(text, _edits(text, members, Messages(splitter), _NOTES if _has_notes(members) else ()))


def _has_notes(root: list[_Member]) -> bool:
    """Whether each entry is an object around its message, and not a group in which a key is named `message`."""
    entries = [each for top in root if isinstance(top.value, list) for each in top.value if each.name != '"$schema"']
    return all(
        isinstance(entry.value, list) and all(each.name in (*_MESSAGES, *_NOTES) for each in entry.value)
        for entry in entries
    )


def _members(text: str) -> list[_Member]:
    """The strings, and what holds them."""
    unclosed: list[list[_Member]] = [[]]
    key = None
    for token in _TOKEN.finditer(text):
        current_budget().hold(_TOKEN_BYTES)
        if token[0] in "]}":
            del unclosed[max(1, len(unclosed) - 1) :]
        elif token[0] in "[{":
            unclosed[-1].append(_Member(key, inner := list[_Member]()))
            unclosed.append(inner)
            if len(unclosed) > MAX_DEPTH:
                raise InvalidRequestError(f"The JSON is nested {MAX_DEPTH} levels deep or more. Flatten it.")
        elif not token[2]:
            unclosed[-1].append(_Member(key, token))
        key = token if token[2] else None
    return unclosed[0]


def _edits(text: str, members: list[_Member], messages: Messages, notes: tuple[str, ...]) -> Iterator[Edit]:
    plurals: defaultdict[str, dict[str, Form]] = defaultdict(dict)
    is_entry = any(each.name in _MESSAGES for each in members)
    for member in members:
        key, value = member
        if member.name == '"@@locale"' and not isinstance(value, list):
            yield Edit(*value.span(), [json.dumps(messages.target_tag.replace("-", "_"))])
        elif member.name.startswith(('"@', '"$schema')) or (member.name in notes and is_entry):
            continue
        elif isinstance(value, list):
            yield from _edits(text, value, messages, notes)
        elif key and (plural := _PLURAL_KEY.fullmatch(key[1])) and plural[2] not in plurals[plural[1]]:
            form = Form(key.start(), value.end(), key.start() + plural.start(2), partial(_value, value, messages))
            plurals[plural[1]][plural[2]] = form
        else:
            yield _value(value, messages)
    for stem, forms in plurals.items():
        # A key `other` beside others that are no categories, as in a list of choices, is no plural.
        if {"one", "other"} <= forms.keys() and (stem or len(forms) == len(members)):
            yield from plural_edits(text, forms, "," + space_before(text, forms["other"].start), messages.target_tag)
        else:
            yield from (form.translate(None) for form in forms.values())


def _value(string: re.Match[str], messages: Messages, sample: int | None = None) -> Edit:
    text, is_escaped = json.loads(string[0]), string[0].isascii() and "\\u" in string[0]
    if re.search("[\ud800-\udfff]", text):  # half of a pair, which no model can read
        return Edit(*string.span(), [string[0]])
    messages = messages if sample is None else messages.counting(sample, text)
    return Edit(*string.span(), messages.translated(text, partial(json.dumps, ensure_ascii=is_escaped), string[0]))
