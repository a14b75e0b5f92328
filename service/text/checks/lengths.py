"""Signs in a translation's length."""

import re
from functools import lru_cache

import regex

from tolka.service.text.checks.attempt import Try
from tolka.service.text.chunks import text_of

_MAY_BE_WIDE = re.compile("[\u1100-\u139f\u2d80-\U0010ffff]")  # far quicker than the two below
_INNER_STOP = regex.compile(r"(?<![\w.])(\p{L}{2,})\. (?=\p{Lu}\p{Ll}*\b)")
_ANY_STOP = regex.compile(r"[\p{STerm},，、;](?=.*\w)")
_SYLLABLES = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}\p{Ethiopic}]")
_IDEOGRAPHS = regex.compile(r"\p{Han}")


def is_too_short(attempt: Try) -> bool:
    return _length(attempt.text) < 0.55 * _length(attempt.source) - 8


def is_too_long(attempt: Try) -> bool:
    return _length(attempt.text) > 2.2 * _length(attempt.source) + 20


def drops_a_clause(attempt: Try) -> bool:
    """A slight shortfall tells, where translations are known to come out longer than their sources."""
    context = attempt.sentence.context
    return context.target.code in context.source.grows_into and _length(attempt.text) < 0.92 * len(attempt.source) - 20


def drops_a_sentence(attempt: Try) -> list[int]:
    """Where the source may go on with a new one, after what was taken for an abbreviation, if the translation is short
    and has no such place."""
    if ". " not in attempt.source or _length(attempt.text) >= 0.85 * _length(attempt.source):
        return []
    text, titles = text_of(attempt.sentence.chunks), attempt.sentence.context.source.titles
    starts = [match.end() for match in _INNER_STOP.finditer(text) if match[1] not in titles]
    return starts if len(_ANY_STOP.findall(attempt.text)) < len(starts) else []


@lru_cache(2)  # each check asks about the same source and translation
def _length(text: str) -> int:
    """About as many letters as the text would take in an alphabet."""
    if text.isascii() or not _MAY_BE_WIDE.search(text):
        return len(text)
    return len(text) + len(_SYLLABLES.findall(text)) + 2 * len(_IDEOGRAPHS.findall(text))
