"""Signs in a translation's length."""

import re

import regex

from tolka.service.text.checks.attempt import Try

_MAY_BE_WIDE = re.compile("[\u1100-\u139f\u2d80-\U0010ffff]")  # far quicker than the two below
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


def _length(text: str) -> int:
    """About as many letters as the text would take in an alphabet."""
    if text.isascii() or not _MAY_BE_WIDE.search(text):
        return len(text)
    return len(text) + len(_SYLLABLES.findall(text)) + 2 * len(_IDEOGRAPHS.findall(text))
