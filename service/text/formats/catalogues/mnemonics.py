"""GTK's mark before the letter by which a menu's item is chosen, as in `_File`."""

import re
from collections.abc import Callable, Iterable

_SURE = re.compile(r"(?<!\S)_[A-Z][a-z]++(?!_)")
_MARKED_WORD = re.compile(r"(?<!\S)(?:[A-Z][a-z]*+)?_([A-Za-z])[a-z]*+(?!\w)")
_PLAIN_WORD = re.compile(r"(?<![^\s(\"'])[^\W\d]++(?![^\s.,:;!?…)\"'-])")  # and no placeholder
_LONGEST_LABEL = 80


def uses_mnemonics(messages: Iterable[str]) -> bool:
    """In any other catalogue, `_name` is an identifier."""
    return any(map(_SURE.search, messages))


def unmarked(label: str) -> tuple[str, Callable[[str], str]]:
    """The label as a model should read it, and what marks its translation."""
    if len(label) > _LONGEST_LABEL or label.count("_") != 1 or not (found := _MARKED_WORD.search(label)):
        return label, str
    plain = label.replace("_", "")
    return plain, lambda text: label if text == plain else _marked(text, found[1])


def _marked(text: str, letter: str) -> str:
    """At the same letter if it has one. A script without it gets it in brackets, as is the custom."""
    letters = (at for word in _PLAIN_WORD.finditer(text) for at in range(*word.span()))
    places = [at for at in letters if text[at].lower() != text[at].upper()]
    if not places:
        words = text.rstrip(".…:：")
        return f"{words}(_{letter.upper()}){text[len(words) :]}"
    at = next((at for at in places if text[at].lower() == letter.lower()), places[0])
    return f"{text[:at]}_{text[at:]}"
