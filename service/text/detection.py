"""Which language a text is in, and which served language to read it as."""

from collections.abc import Sequence
from dataclasses import dataclass

from tolka.service.messages import Detection, Format, TranslationWarning


@dataclass(frozen=True, slots=True)
class Choice:
    language: str
    confidence: float
    warning: TranslationWarning | None = None


def warm_up() -> None:
    detect("warm")


def detect(text: str, format: Format = Format.TEXT) -> list[Detection]:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    if not _loaded:
        _loaded.append(LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True))
    return [Detection(*found) for found in _loaded[0].rank(text[:1000])[:3]]


def choose_source(text: str, format: Format, served_sources: Sequence[str], target: str) -> Choice:
    found = next((found for found in detect(text, format) if found.language in served_sources), None)
    return Choice(found.language, found.confidence) if found else Choice(served_sources[0], 0.0)


_loaded: list = []
