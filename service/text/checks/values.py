"""Signs that a number, a unit, a stand-in or a name did not come through."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import regex

from tolka.service.text.checks.attempt import Try
from tolka.service.text.chunks import TAGS, Kind, text_of
from tolka.service.text.words import NUMBER, SPACED_NUMBER, Range

_DIGIT, _NUMBER = re.compile(r"\d"), re.compile(NUMBER)
_READINGS = _NUMBER, re.compile(SPACED_NUMBER), re.compile(r"\d+")
_IN_TIME = re.compile(r":\d")
_LARGEST_SPELLED_OUT = 12
_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+(?:[ -]\p{Lu}\p{Ll}++)*")


def loses_a_number(attempt: Try) -> set[str]:
    """Those that the translation lacks, as the source writes them. Separators may differ, and times be rewritten."""
    source, rewritten = attempt.source, attempt.sentence.context.source.rewritten_after_number
    numbers = {
        match[0]
        for match in _NUMBER.finditer(source)
        if not (source.endswith(":", 0, match.start()) or _IN_TIME.match(source, match.end()))
        and not (rewritten and rewritten.match(source, match.end()))
        and (len(match[0]) > 2 or int(match[0]) > _LARGEST_SPELLED_OUT)
    }
    found = {_digits(each) for reading in _READINGS if numbers for each in reading.findall(attempt.text)}
    return {number for number in numbers if _digits(number) not in found}


def changes_a_unit(attempt: Try) -> list[Range]:
    return _misread(attempt.first_source, attempt)


def loses_a_stand_in(attempt: Try) -> bool:
    return not attempt.sentence.masked.survives_in(attempt.text)


def loses_a_name(attempt: Try) -> list[Range]:
    """Where a tag holds nothing but capitalised words that are gone, one of them too rare to be a single token."""
    chunks, count_tokens = attempt.sentence.chunks, attempt.sentence.context.vocabulary.count_tokens
    if not attempt.sentence.masked.marks:
        return []
    text, offset, tags = text_of(chunks), 0, []
    for chunk in chunks:
        tags += [(offset, chunk.kind)] * (chunk.kind in TAGS)
        offset += len(chunk.text)
    return [
        (start, end)
        for (start, first), (end, second) in pairwise(tags)
        if (first, second) == (Kind.OPEN, Kind.CLOSE) and (name := _NAME.fullmatch(text, start, end))
        if name[0] not in attempt.text and any(count_tokens(word) > 1 for word in name[0].lower().split())
    ]


def lost_amounts(attempt: Try) -> Iterator[Range]:
    """Where the numbers and quantities that did not come through stand in the sentence's own text."""
    text, lost = text_of(attempt.sentence.chunks), loses_a_number(attempt)
    yield from _misread(text, attempt)
    yield from (match.span() for match in _NUMBER.finditer(text) if match[0] in lost)


def _misread(source: str, attempt: Try) -> list[Range]:
    """The amounts of each kind whose translation has gained a unit that is not theirs."""
    return [
        amount.span()
        for quantity, wrong_unit in (attempt.sentence.context.source.unit_confusions if _DIGIT.search(source) else ())
        if quantity.search(source) and len(wrong_unit.findall(attempt.text)) > len(wrong_unit.findall(source))
        for amount in quantity.finditer(source)
    ]


def _digits(number: str) -> str:
    return "".join(str(unicodedata.digit(digit)) for digit in _DIGIT.findall(number))
