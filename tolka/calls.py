"""The call shape that `Translator`, `Client` and `AsyncClient` share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Self, TypedDict, Unpack, overload

from tolka.service.errors import InvalidRequestError
from tolka.service.messages import Detection, Explanation, ModelInfo, Piece, Request, TranslatedFile, Translation
from tolka.service.text.formats import TEXT_FORMATS, Format

File = bytes | str | os.PathLike[str]


class Choices(TypedDict, total=False):
    """What a translation may be told, beyond its texts and their target language."""

    source: str | None  # None: detect, text by text
    model: str | None  # None: chosen by language pair
    beam_size: int | None
    format: Format | str
    glossary: Mapping[str, str] | None
    glossary_id: str | None  # one that the server has loaded
    alternatives: int
    alignment: bool


def make_request(
    texts: str | Sequence[str],
    to: str,
    *,
    source: str | None = None,
    model: str | None = None,
    beam_size: int | None = None,
    format: Format | str = Format.TEXT,
    glossary: Mapping[str, str] | None = None,
    glossary_id: str | None = None,
    alternatives: int = 0,
    alignment: bool = False,
) -> Request:
    """Also refuses what protobuf could not carry, so that a call fails alike in process and through a client."""
    listed = [texts] if isinstance(texts, str) else list(texts)
    check_texts(
        *listed, to, source or "", model or "", glossary_id or "", *(glossary or {}), *(glossary or {}).values()
    )
    _check_format(format, TEXT_FORMATS)
    request = Request(
        listed,
        to,
        source or None,
        model or None,
        beam_size,
        format,
        glossary or {},
        alternatives,
        glossary_id,
        bool(alignment),
    )
    request.check()
    return request


def unpack_file(
    file: File, name: str, encoding: str, format: Format | str | None
) -> tuple[str, Callable[[str], bytes], Format]:
    """A file's text, the way back to a file, and the text's format."""
    name = name or ("" if isinstance(file, bytes) else os.fspath(file))
    if not (name or format):
        raise InvalidRequestError("A file given as bytes needs a name or a format.")
    chosen = _check_format(format, tuple(Format)) if format else Format.of_file(name)
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    return *chosen.unpack(content, name or "The file", encoding), chosen.as_text


def _check_format(format: Format | str, allowed: Sequence[Format]) -> Format:
    if format not in allowed:
        raise InvalidRequestError(f"The format must be one of {', '.join(allowed)}.")
    return Format(format)


def check_texts(*texts: object) -> None:
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a str, not {type(text).__name__}.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InvalidRequestError("A text is not valid Unicode. Check how it was decoded; use UTF-8.") from None


class BlockingTranslator(ABC):
    """Safe to share between threads, whose sentences then share a batch. Timeouts are in seconds."""

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, texts: str, to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> Translation: ...

    @overload
    def translate(
        self, texts: Sequence[str], to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> list[Translation]: ...

    def translate(
        self, texts: str | Sequence[str], to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> Translation | list[Translation]:
        """Translate one text, or each of several."""
        translations = self._translate(make_request(texts, to, **choices), timeout)
        return translations[0] if isinstance(texts, str) else translations

    def translate_file(
        self,
        file: File,
        to: str,
        *,
        name: str = "",
        encoding: str = "utf-8",
        timeout: float | None = None,
        **choices: Unpack[Choices],
    ) -> TranslatedFile:
        """`file` is a path, or bytes with a `name`. The extension chooses the format, unless `format` does."""
        text, pack, choices["format"] = unpack_file(file, name, encoding, choices.get("format"))
        found = self.translate(text, to, timeout=timeout, **choices)
        return TranslatedFile(pack(found.text), found.source_language, found.warnings)

    def stream(
        self, texts: str | Sequence[str], to: str, *, timeout: float | None = None, **choices: Unpack[Choices]
    ) -> Generator[Piece, None, None]:
        """Yield the translations in order, piece by piece. Closing the generator stops the work."""
        return self._stream(make_request(texts, to, **choices), timeout)

    @abstractmethod
    def explain(
        self, text: str, to: str, *, source: str | None = None, model: str | None = None, timeout: float | None = None
    ) -> Explanation:
        """Translate one sentence, with its tokens, word alignment and attention weights."""

    @abstractmethod
    def detect(self, text: str, *, timeout: float | None = None) -> list[Detection]:
        """The text's likeliest languages, best first."""

    @abstractmethod
    def models(self) -> list[ModelInfo]: ...

    @abstractmethod
    def pairs(self) -> dict[str, tuple[str, ...]]:
        """Each source language, with all that it can be translated into."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _translate(self, request: Request, timeout: float | None) -> list[Translation]: ...

    @abstractmethod
    def _stream(self, request: Request, timeout: float | None) -> Generator[Piece, None, None]: ...
