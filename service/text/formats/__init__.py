"""A file <-> its units. Each format is a row of `Format`, and a module with `read(text, splitter) -> Document`.

Clients load this table too, so readers are imported on first use. They import `units`, `values` and below.
"""

import codecs
import re
from collections.abc import Callable
from enum import Enum, StrEnum, auto
from functools import cached_property
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import TYPE_CHECKING, Self

from tolka.service.errors import InvalidRequestError
from tolka.service.text.document import Document, compact

if TYPE_CHECKING:
    from tolka.service.text.units import Splitter

MAX_CHARACTERS = 5_000_000
MAX_XML_BYTES = 128 << 20

_OFFICE = "application/vnd.openxmlformats-officedocument"
_DECLARED_ENCODING = re.compile(
    r"""(?i)(<meta\s(?:http-equiv=[^<>]{0,40}?\s)?(?:content=["']text/html;\s*)?charset=["']?|\A<\?xml\s[^<>]{0,40}encoding=["'])"""
    r"(?!utf-8)[\w.:-]+"
)
_SAVED_AS = {".doc": "DOCX", ".rtf": "DOCX", ".xls": "XLSX", ".ppt": "PPTX", ".pdf": "DOCX", ".mo": ".po"}


class Layout(Enum):
    PROSE = auto()  # any part of it can be read alone
    CATALOGUE = auto()  # it is read whole, and once: its translation has translated entries and other plural forms
    ARCHIVE = auto()  # bytes. Its module has `unpack(archive)` instead of `read`, which gives HTML.


class Format(StrEnum):
    """New rows go last, since gRPC numbers them in order."""

    TEXT = "text", "Plain text", "plain", ".txt .text", "text/plain"
    HTML = "html", "HTML", "html", ".html .htm .xhtml", "text/html application/xhtml+xml"
    MARKDOWN = "markdown", "Markdown", "markdown", ".md .markdown .mdx", "text/markdown"
    SUBTITLES = "subtitles", "Subtitles", "subtitles", ".srt .vtt .ass .ssa", "application/x-subrip text/vtt"
    PO = "po", "gettext", "catalogues.po", ".po .pot", "text/x-gettext-translation", Layout.CATALOGUE
    JSON = "json", "JSON", "catalogues.json", ".json .arb", "application/json", Layout.CATALOGUE
    YAML = "yaml", "YAML", "catalogues.yaml", ".yml .yaml", "application/yaml", Layout.CATALOGUE
    XLIFF = "xliff", "XLIFF", "catalogues.xliff", ".xlf .xliff", "application/xliff+xml", Layout.CATALOGUE
    ANDROID = "android", "Android strings", "catalogues.android", ".xml", "application/xml", Layout.CATALOGUE
    PROPERTIES = (
        "properties",
        "Java properties",
        "catalogues.properties",
        ".properties",
        "text/x-java-properties",
        Layout.CATALOGUE,
    )
    STRINGS = "strings", "Apple strings", "catalogues.apple", ".strings", "text/x-apple-strings", Layout.CATALOGUE
    DOCX = "docx", "Word", "office.ooxml", ".docx", f"{_OFFICE}.wordprocessingml.document", Layout.ARCHIVE
    PPTX = "pptx", "PowerPoint", "office.ooxml", ".pptx", f"{_OFFICE}.presentationml.presentation", Layout.ARCHIVE
    XLSX = "xlsx", "Excel", "office.ooxml", ".xlsx", f"{_OFFICE}.spreadsheetml.sheet", Layout.ARCHIVE
    ODT = "odt", "OpenDocument text", "office.odf", ".odt", "application/vnd.oasis.opendocument.text", Layout.ARCHIVE
    EPUB = "epub", "EPUB", "office.epub", ".epub", "application/epub+zip", Layout.ARCHIVE

    def __new__(cls, name: str, *_: object) -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        return member

    def __init__(
        self,
        name: str,
        label: str = "",
        module: str = "",
        suffixes: str = "",
        media: str = "",
        layout: Layout = Layout.PROSE,
    ) -> None:
        self.label, self._module_name, self.layout = label, f"{__name__}.{module}", layout
        self.extensions, self.media_types = suffixes.split(), media.split()

    @cached_property
    def _module(self) -> ModuleType:
        return import_module(self._module_name)

    @classmethod
    def by_extension(cls, name: str | PurePath) -> "Format | None":
        return next((each for each in cls if PurePath(name).suffix.lower() in each.extensions), None)

    @classmethod
    def of_file(cls, name: str | PurePath, way_out: str = "the format `text`") -> "Format":
        """A file with no extension is plain text. An unknown one is refused, since prose would spoil its syntax."""
        suffix = PurePath(name).suffix.lower()
        if suffix in _SAVED_AS:
            raise InvalidRequestError(
                f"{name} is a {suffix} file, which Tolka does not read. Save it as {_SAVED_AS[suffix]}."
            )
        if not (found := cls.by_extension(name) if suffix else cls.TEXT):
            known = " ".join(extension for each in cls for extension in each.extensions)
            raise InvalidRequestError(
                f"{name} has an unknown extension. Tolka reads {known}. For prose, give {way_out}."
            )
        return found

    @property
    def as_text(self) -> "Format":
        """The format of what `unpack` gives."""
        return Format.HTML if self.layout is Layout.ARCHIVE else self

    def unpack(
        self, content: bytes, name: object, encoding: str = "utf-8", most_xml_bytes: int = MAX_XML_BYTES
    ) -> tuple[str, Callable[[str], bytes]]:
        """The text in a file, and the way back from its translation to a file. Line ends stay as they are."""
        if self.layout is not Layout.ARCHIVE:
            text = decoded(content, name, encoding)
            return _DECLARED_ENCODING.sub(r"\1UTF-8", text) if self is Format.HTML else text, str.encode
        from tolka.service.text.formats.office.archive import Archive

        text, pack = self._module.unpack(Archive(content, name, most_xml_bytes))
        return text, pack

    def read(self, text: str, splitter: "Splitter") -> Document:
        if self.layout is Layout.ARCHIVE:
            raise InvalidRequestError(
                f"{self} is a format of files, not of texts. Use translate_file or TranslateFile."
            )
        if len(text) > MAX_CHARACTERS:
            raise InvalidRequestError(f"A text is longer than {MAX_CHARACTERS:,} characters. Send it in parts.")
        body = text.removeprefix("\ufeff")
        document = self._module.read(body, splitter)
        return compact([text[: len(text) - len(body)], *document])


TEXT_FORMATS = tuple(each for each in Format if each.layout is not Layout.ARCHIVE)


def decoded(content: bytes, name: object, encoding: str = "utf-8") -> str:
    """Without its byte order mark, which overrules `encoding`."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)):
        encoding = "utf-8" if content.startswith(codecs.BOM_UTF8) else "utf-16"
    remedy = "Save it as UTF-8, or name its encoding."
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InvalidRequestError(f"There is no text encoding {encoding[:40]!r}. Give one such as cp1252.") from None
    except UnicodeDecodeError as error:
        line, byte = content.count(b"\n", 0, error.start) + 1, error.object[error.start]
        raise InvalidRequestError(
            f"{name} is not {encoding.upper()} text: line {line} has the byte 0x{byte:02X}. {remedy}"
        ) from None
    if "\0" in text:
        raise InvalidRequestError(f"{name} is not {encoding.upper()} text: it has NUL bytes, as UTF-16 does. {remedy}")
    return text.removeprefix("\ufeff")
