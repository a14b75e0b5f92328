"""A small model sometimes writes a fluent sentence about something else. The sign is that the names are gone."""

import regex

_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+(?:[ -]\p{Lu}\p{Ll}++)*")
_CALENDAR = regex.compile(
    r"\w+day|January|February|March|April|May|June|July|August|September|October|November|December"
)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)
_SAME_START = 3  # letters: "Moscow" is still there in "Moskau"


def find_names(sentence: str, language: str) -> list[str]:
    """Only for English, since other languages capitalise other words. A title's capitals tell nothing either."""
    if language != "en":
        return []
    names = [
        name[0]
        for name in _NAME.finditer(sentence)
        if (name.start() > 1 or " " in name[0]) and not _CALENDAR.fullmatch(name[0].rpartition(" ")[2])
    ]
    return names if 3 * sum(map(len, names)) < 2 * len(sentence) else []


def count_lost(names: list[str], translation: str) -> int:
    if not names or (not translation.isascii() and _OTHER_SCRIPT.search(translation)):
        return 0
    lowered = translation.lower()
    return sum(not any(word[:_SAME_START] in lowered for word in name.lower().split()) for name in names)


def seems_invented(sentence: str, names: list[str], translation: str) -> bool:
    """Many names have a translation of their own, so it takes several, and a translation that is short as well."""
    lost = count_lost(names, translation) if len(translation) < len(sentence) else 0
    return lost >= 2 and 2 * lost > len(names)
