"""A file <-> its units. Each format is a row of `Format`, and a module with `read(text, splitter) -> Document`.

Clients load this table too, so readers are imported on first use. They may import `units` and what lies below it.
"""

from collections.abc import Callable
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Self

from tolka.service.errors import InvalidRequestError
from tolka.service.text.document import Document, compact

if TYPE_CHECKING:
    from tolka.service.text.units import Splitter

MAX_CHARACTERS = 5_000_000

Unpack = Callable[[bytes, object], tuple[str, Callable[[str], bytes]]]
"""From a file's bytes and its name to the text in it, and the way back from that text's translation."""


def utf8(content: bytes, name: object) -> tuple[str, Callable[[str], bytes]]:
    """Without its byte order mark. Line ends stay as they are."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        raise InvalidRequestError(
            f"{name} is not UTF-8 text: line {line} has the byte 0x{byte:02X}. Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise InvalidRequestError(f"{name} is not UTF-8 text: it has NUL bytes, as UTF-16 does. Save it as UTF-8.")
    return text, str.encode


class Format(StrEnum):
    """New rows go last, since gRPC numbers them in order."""

    TEXT = "text", "Plain text", "plain", ".txt .text", "text/plain"
    HTML = "html", "HTML", "html", ".html .htm .xhtml", "text/html application/xhtml+xml"
    MARKDOWN = "markdown", "Markdown", "markdown", ".md .markdown", "text/markdown"
    SUBTITLES = "subtitles", "Subtitles", "subtitles", ".srt .vtt", "application/x-subrip text/vtt"

    def __new__(cls, name: str, *_: object) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        return member

    def __init__(
        self, name: str, label: str = "", reader: str = "", suffixes: str = "", media: str = "", unpack: Unpack = utf8
    ) -> None:
        self.label, self._reader, self.unpack = label, reader, unpack
        self.extensions, self.media_types = suffixes.split(), media.split()

    def read(self, text: str, splitter: "Splitter") -> Document:
        if len(text) > MAX_CHARACTERS:
            raise InvalidRequestError(f"A text is longer than {MAX_CHARACTERS:,} characters. Send it in parts.")
        body = text.removeprefix("\ufeff")
        document = import_module(f"{__name__}.{self._reader}").read(body, splitter)
        return compact([text[: len(text) - len(body)], *document])
