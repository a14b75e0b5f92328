"""Letters that a model meant but has no token for.

T5's vocabulary lacks a few letters of its own target languages, so it learned to write "Änderung" as an unknown token
and "nderung". The neighbouring letters tell which one it was.
"""

import regex

from tolka.service.text.document import UNKNOWN

# For each language, in order: a letter, and where it fits. `_` is the gap.
_RULES = {
    "de": {
        "Ö": r"(?<!\w)_(?=ff|ster|stl|stro|k[ou]|rt|de|se|l(?!te))",
        "Ä": r"(?<!\w)_(?=\p{Ll})",
    },
    "fr": {
        "œ": r"_(?=u|il|d[iè]|so)",
        "ë": r"(?<=[ao])_(?=l)|(?<=gu)_",
        "ï": r"(?<=[aou])_(?=\p{Ll})",
        "Ç": r"(?<!\w)_(?=a\b)",
        "Ê": r"(?<!\w)_(?=t[er])",
        "Â": r"(?<!\w)_(?=g[eé]|me)",
        "À": r"(?<!\w)_(?= \w)",
    },
    "ro": {
        "Ţ": r"(?<!\w)_(?=ar[ăa]|ăr|in[eutâ]|in\b|es|ig|ip)",
        "Ă": r"(?<!\w)_(?=st|la\b|ia\b)",
        "Ş": r"(?<!\w)_(?=\p{Ll})",
    },
}
_GAP = regex.compile(rf"(?<!\S){UNKNOWN}+ |{UNKNOWN}")


def fill_missing_letters(text: str, language: str) -> str:
    """Gaps that no rule explains are closed."""
    if UNKNOWN not in text:
        return text
    for letter, place in _RULES.get(language, {}).items():
        text = regex.sub(place.replace("_", UNKNOWN), letter, text)
    return _GAP.sub("", text)
