"""Java's .properties."""

import re
from functools import partial

from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.backslashes import escaped, unescaped
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.splicing import Edit, line_at, malformed, spliced
from tolka.service.text.units import Splitter

_GOES_ON = r"\\(?:\r\n|[\r\n])[ \t\f]*+"
_ENTRY = re.compile(
    rf"[#!][^\r\n]*+|(?=\S)(?:[^\s=:\\]|{_GOES_ON}|\\.?)*+(?:[ \t\f]|{_GOES_ON})*+[=:]?(?:[ \t\f]|{_GOES_ON})*+"
    rf"(?P<value>(?:[^\r\n\\]|{_GOES_ON}|\\.?)*+)"
)
_BAD_ESCAPE = re.compile(r"\\[^u]|(\\u(?![0-9a-fA-F]{4}))")
_ARGUMENT = re.compile(r"\{\d+[,}]")  # then it goes through MessageFormat, which wants apostrophes doubled


def read(text: str, splitter: Splitter) -> Document:
    messages, edits, is_ascii = Messages(splitter), [], text.isascii() and "\\u" in text
    for entry in _ENTRY.finditer(text):
        if raw := entry["value"]:
            if any(each[1] for each in _BAD_ESCAPE.finditer(raw)):
                raise malformed("properties file", line_at(text, entry.start()), "\\u needs four hexadecimal digits")
            value = unescaped(re.sub(rf"(\\\\)|{_GOES_ON}", lambda each: each[1] or "", raw))
            is_pattern = bool(_ARGUMENT.search(value)) and "'{" not in value.replace("''", "")
            value = value.replace("''", "'") if is_pattern else value
            edits.append(
                Edit(*entry.span("value"), messages.translated(value, partial(_written, is_pattern, is_ascii), raw))
            )
    return spliced(text, edits)


def _written(is_pattern: bool, is_ascii: bool, text: str) -> str:
    """A file that has kept to ASCII by escapes goes on doing so, since old Java reads no UTF-8."""
    text = re.sub("^(?=[ =:])", r"\\", escaped(text.replace("'", "''") if is_pattern else text))
    if not is_ascii:
        return text
    return re.sub("[^\0-\x7f]", lambda each: "\\u" + each[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"), text)
