"""What the protocols of other services have in common."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tolka.service.api.language_names import name_of
from tolka.service.errors import InvalidRequestError
from tolka.service.messages import A_PARAGRAPH, TranslatedFile, Translation, TranslationWarning, WarningKind

if TYPE_CHECKING:
    from tolka.service.pipeline.translator import AsyncTranslator


class Language(NamedTuple):
    code: str
    name: str
    is_source: bool
    is_target: bool


async def languages(translator: "AsyncTranslator", codes_for: Callable[[str], Sequence[str]]) -> list[Language]:
    def listed() -> list[Language]:
        pairs = translator.pairs()
        targets = set().union(*pairs.values())
        tags = sorted({*pairs, *targets})
        return [Language(code, name_of(code), tag in pairs, tag in targets) for tag in tags for code in codes_for(tag)]

    return await asyncio.to_thread(listed)


def refuse_unserved(
    translations: Sequence[Translation | TranslatedFile], among: Callable[[list[str]], bool] = any
) -> None:
    """Their clients read no warnings, and would show an untouched text as a translation."""
    reasons = [
        next((each.message for each in translation.warnings if _is_whole_and_unserved(each)), "")
        for translation in translations
        if isinstance(translation, TranslatedFile) or translation.detection_confidence  # it has words
    ]
    if reasons and among(reasons):
        raise InvalidRequestError(f"{next(filter(None, reasons))} If that is wrong, name the source language.")


def _is_whole_and_unserved(warning: TranslationWarning) -> bool:
    return warning.kind is WarningKind.UNSERVED_LANGUAGE and not warning.message.startswith(A_PARAGRAPH)


def not_offered(option: str) -> InvalidRequestError:
    """For one that would change the meaning. One that only states a preference is accepted."""
    return InvalidRequestError(f"Tolka does not offer {option}. Leave it out.")
