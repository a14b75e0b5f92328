"""Apple's .strings."""

import re

from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.backslashes import escaped, unescaped
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.splicing import Edit, line_at, malformed, spliced
from tolka.service.text.units import Splitter

_GAP = r"(?:\s++|//[^\r\n]*+|/\*(?:[^*]|\*(?!/))*+\*/)*+"
_WORD = r'(?:"(?:[^"\\]|\\.)*+"|[\w.$:-]++)'
_ENTRY = re.compile(rf"{_GAP}(?:{_WORD}{_GAP}(?:={_GAP}(?P<value>{_WORD}){_GAP})?;|(?P<stray>.)|$)", re.DOTALL)


def read(text: str, splitter: Splitter) -> Document:
    messages, edits = Messages(splitter), []
    for entry in _ENTRY.finditer(text):
        if entry["stray"]:
            raise malformed("strings file", line_at(text, entry.start("stray")), 'an entry is written "key" = "value";')
        if (raw := entry["value"]) and raw[0] == '"':
            edits.append(Edit(*entry.span("value"), messages.translated(unescaped(raw[1:-1]), _written, raw)))
    return spliced(text, edits)


def _written(text: str) -> str:
    return '"' + escaped(text, also='"') + '"'
