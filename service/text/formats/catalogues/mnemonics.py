"""The mark before the letter by which a menu's item is chosen: `_File` in GTK, `&File` in Qt."""

import re
from collections.abc import Callable, Iterable

from tolka.service.text.protect.patterns import find_protected

_SURE = re.compile(r"(?<!\S)([_&])[A-Z][a-z]++(?![;_])")
_LONGEST_LABEL = 80


def marks_in(messages: Iterable[str]) -> set[str]:
    """Those that a catalogue uses. In any other, `_name` is an identifier."""
    return {found[1] for message in messages if (found := _SURE.search(message))}


def unmarked(label: str, marks: set[str]) -> tuple[str, Callable[[str], str]]:
    """The label as a model should read it, and what marks its translation."""
    for mark in marks if len(label) <= _LONGEST_LABEL else ():
        found = re.search(rf"(?<!\S)(?:[A-Z][a-z]*+)?({mark})([A-Za-z])[a-z]*+(?![\w;])", label)
        if found and label.count(mark) == 1:
            plain, letter = label.replace(mark, ""), found[2]
            return plain, lambda text: label if text == plain else _marked(text, mark, letter)  # noqa: B023
    return label, str


def _marked(text: str, mark: str, letter: str) -> str:
    """At the same letter if it has one. A script without it gets it in brackets, as is the custom."""
    protected = {at for start, end, _ in find_protected(text) for at in range(start, end)}
    places = [
        at for at, each in enumerate(text) if each.isalpha() and each.lower() != each.upper() and at not in protected
    ]
    if not places:
        words = text.rstrip(".…:：")
        return f"{words}({mark}{letter.upper()}){text[len(words) :]}"
    at = next((at for at in places if text[at].lower() == letter.lower()), places[0])
    return text[:at] + mark + text[at:]
