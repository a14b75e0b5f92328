"""A page's front matter, in YAML or TOML. Its title and description are translated."""

import json
import re
from contextlib import suppress
from functools import partial

from tolka.service.text.document import Document
from tolka.service.text.formats.splicing import Edit, spliced
from tolka.service.text.units import Splitter

_KEYS = ("title", "description")
_BLOCK = re.compile(r"(---|\+\+\+)[ \t]*(?:\r\n|[\r\n])((?s:.*?)[\r\n])(?:\1|\.\.\.)[ \t]*(?![^\r\n])")
_PROSE_LINE = re.compile(r"^(?![\s#\]}]|- |[\"']?[\w$./-]+(?: \w+)?[\"']?[ \t]*:(?:\s|$)|$)", re.MULTILINE)
_KEY_LINE = re.compile(r"^[a-z_][\w-]*+:(?:\s|$)", re.MULTILINE)
_TOML_STRING = re.compile(rf"""^(?:{"|".join(_KEYS)})[ \t]*=[ \t]*("(?:[^"\\\n]|\\.)++"|'[^'\n]++')""", re.MULTILINE)


def front_matter_end(text: str) -> int:
    """Prose between two rules is none."""
    if not (block := _BLOCK.match(text)):
        return 0
    may_be_prose = block[2][0] in "\r\n" or _PROSE_LINE.search(block[2])
    return block.end() if block[1] == "+++" or not may_be_prose or _KEY_LINE.search(block[2]) else 0


def read_front_matter(text: str, splitter: Splitter) -> Document:
    if not (block := _BLOCK.match(text)):
        return [text]
    from tolka.service.text.formats.catalogues import yaml
    from tolka.service.text.formats.catalogues.message import Messages

    if block[1] == "---":
        return [text[: block.start(2)], *yaml.read_keys(block[2], splitter, _KEYS), text[block.end(2) :]]
    edits, write = [], partial(json.dumps, ensure_ascii=False)
    for string in _TOML_STRING.finditer(text, 0, len(text.partition("\n[")[0])):
        with suppress(ValueError):  # an escape that only TOML has
            value = json.loads(string[1]) if string[1][0] == '"' else string[1][1:-1]
            edits.append(Edit(*string.span(1), Messages(splitter).translated(value, write, string[1])))
    return spliced(text, edits)
