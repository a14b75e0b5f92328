"""Signs that the words are no translation at all."""

import re

import regex

from tolka.service.text.checks.attempt import Try

_REPEAT = re.compile(r"(.{2,80}?)\1\1+")
_NOT_LETTERS = regex.compile(r"\W+")
_WORD = regex.compile(r"\p{L}+")
_FEWEST_UNTRANSLATED = 3


def runs_away(attempt: Try) -> bool:
    """It is cut short, empty, or loops where its source does not."""
    text = attempt.output.text
    if not attempt.output.complete or not any(map(str.isalnum, text)):
        return True
    words = text.lower().split()
    if len(set(words)) > len(words) * 0.8 and len(text) < len(attempt.source) * 2:
        return False  # the usual case, without the search below
    return (repeats := _most_repeats(text)) > 2 and repeats > _most_repeats(attempt.source) + 1


def invents(attempt: Try) -> bool:
    return attempt.output.doubtful


def copies(attempt: Try) -> bool:
    return attempt.text == attempt.source


def stays_untranslated(attempt: Try) -> bool:
    """It copies or rewords most of its source. Names, having capitals, do not count."""
    source, target = attempt.sentence.context.source, attempt.sentence.context.target
    if source.code == target.code or source.common_words.isdisjoint(attempt.text.split()):
        return False
    known, words = source.common_words.union(_WORD.findall(attempt.source)), _WORD.findall(attempt.text)
    untranslated = sum(word in known and word.islower() for word in words)
    return untranslated >= _FEWEST_UNTRANSLATED and 2 * untranslated > len(words)


def _most_repeats(text: str) -> int:
    """How often the most repeated stretch comes in a row. Twice is common in any language, and counts as once."""
    letters = _NOT_LETTERS.sub(" ", text.lower()) + " "
    repeats = (len(match[0]) // len(match[1]) for match in _REPEAT.finditer(letters) if not match[1].strip().isdigit())
    return max(repeats, default=1)
