"""Languages' names in English."""

from functools import cache

from langcodes import Language
from langcodes.registry_parser import parse_registry


@cache
def name_of(tag: str) -> str:
    language = Language.get(tag, normalize=False)
    name = _subtag_names().get(("language", language.language), tag)
    subtags = [("script", language.script), ("region", language.territory)]
    details = [_subtag_names()[subtag] for subtag in subtags if subtag in _subtag_names()]
    return f"{name} ({', '.join(details)})" if details else name


@cache
def _subtag_names() -> dict[tuple[str, str | None], str]:
    """From IANA's registry, which langcodes carries. Its own display names need a further, large package."""
    names: dict[tuple[str, str | None], str] = {
        (entry["Type"], entry["Subtag"]): entry["Description"][0].partition(" (")[0]
        for entry in parse_registry()  # type: ignore[no-untyped-call]
        if "Subtag" in entry
    }
    return names | {("script", "Hans"): "Simplified", ("script", "Hant"): "Traditional", ("region", "TW"): "Taiwan"}
