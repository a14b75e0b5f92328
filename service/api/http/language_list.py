"""The languages as `/languages` lists them: named in English, and under each code that clients look for."""

from collections.abc import Iterable, Mapping, Sequence

from tolka.service.api.http.schemas import NamedLanguage, ServedLanguage
from tolka.service.api.language_names import name_of

# Mastodon and Weblate offer a language only if their own code for it is listed, and for Chinese they differ.
_SPELLINGS = (("zh", "zh-Hans", "zh-CN"), ("zh-Hant", "zh-TW", "zt"), ("pt-BR", "pb"))
_OWN_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}


def served_languages(pairs: Mapping[str, Sequence[str]]) -> list[ServedLanguage]:
    tags = sorted({*pairs, *(target for targets in pairs.values() for target in targets)})
    return [
        ServedLanguage(code=code, name=named(code).name, targets=_codes(pairs.get(tag, ())))
        for tag in tags
        for code in _codes([tag])
    ]


def named(code: str) -> NamedLanguage:
    return NamedLanguage(code=code, name=name_of(_OWN_CODES.get(code, code)))


def _codes(tags: Iterable[str]) -> list[str]:
    return [code for tag in tags for code in next((codes for codes in _SPELLINGS if tag in codes), (tag,))]
