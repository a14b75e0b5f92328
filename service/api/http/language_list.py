"""The languages as `/languages` lists them: named in English, and under each code that clients look for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from langcodes import Language
from langcodes.registry_parser import parse_registry

from tolka.service.api.http.schemas import NamedLanguage, ServedLanguage

# Mastodon and Weblate offer a language only if their own code for it is listed, and for Chinese they differ.
_SPELLINGS = (("zh", "zh-Hans", "zh-CN"), ("zh-Hant", "zh-TW"))


def served_languages(pairs: Mapping[str, Sequence[str]]) -> list[ServedLanguage]:
    tags = sorted({*pairs, *(target for targets in pairs.values() for target in targets)})
    return [
        ServedLanguage(code=code, name=named(code).name, targets=_codes(pairs.get(tag, ())))
        for tag in tags
        for code in _codes([tag])
    ]


@cache
def named(code: str) -> NamedLanguage:
    language = Language.get(code, normalize=False)
    name = _subtag_names().get(("language", language.language), code)
    subtags = [("script", language.script), ("region", language.territory)]
    details = [_subtag_names()[subtag] for subtag in subtags if subtag in _subtag_names()]
    return NamedLanguage(code=code, name=f"{name} ({', '.join(details)})" if details else name)


def _codes(tags: Iterable[str]) -> list[str]:
    return [code for tag in tags for code in next((codes for codes in _SPELLINGS if tag in codes), (tag,))]


@cache
def _subtag_names() -> dict[tuple[str, str | None], str]:
    """From IANA's registry, which langcodes carries. Its own display names need a further, large package."""
    names: dict[tuple[str, str | None], str] = {
        (entry["Type"], entry["Subtag"]): entry["Description"][0].partition(" (")[0]
        for entry in parse_registry()  # type: ignore[no-untyped-call]
        if "Subtag" in entry
    }
    return names | {("script", "Hans"): "Simplified", ("script", "Hant"): "Traditional", ("region", "TW"): "Taiwan"}
