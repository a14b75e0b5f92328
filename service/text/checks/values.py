"""Signs that a number, a unit, a stand-in or a name did not come through."""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex

from tolka.service.text.checks.attempt import Try
from tolka.service.text.chunks import OBJECT, TAGS, Kind, text_of
from tolka.service.text.values import Slip, slips
from tolka.service.text.values.conventions import conventions_of
from tolka.service.text.words import Range

_DIGIT = re.compile(r"\d")
_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}+(?:[ -]\p{Lu}\p{Ll}++)*")
_PASCAL_CASE = regex.compile(r"(?<![A-Za-z])[A-Z][A-Za-z]*?[A-Z](?!nnen\b)[a-z]{2}[A-Za-z]*")  # not `LehrerInnen`
_INNER_CAPITAL = re.compile(r"[A-Z](?<=[A-Za-z].)[a-z]")
_WORD_BEFORE_CAPITAL = re.compile(r"([A-Z][a-z]*)\.? (?=([A-Z][^\W\d]{2,}))")


def changes_a_value(attempt: Try) -> list[Slip]:
    """The numbers, times and dates that did not come through, by their places in the sentence's own text."""
    sentence, translation = attempt.sentence, attempt.text
    if translation.lower() == attempt.source.lower():  # a copy stays in its own language's conventions
        return []
    if sentence.masked.stand_ins:
        translation = sentence.masked.naming.pattern.sub(OBJECT, translation)
    return list(slips(text_of(sentence.chunks), translation, sentence.context.source, sentence.context.target))


def changes_a_unit(attempt: Try) -> list[Range]:
    return _misread(attempt.first_source, attempt)


def loses_a_stand_in(attempt: Try) -> bool:
    return not attempt.sentence.masked.survives_in(attempt.text)


def loses_a_name(attempt: Try) -> list[Range]:
    """Where a surname after a title, or the likes of `ConnectTimeout`, is gone. Other scripts rightly respell them."""
    context, text = attempt.sentence.context, text_of(attempt.sentence.chunks)
    names = [
        match.span(2)
        for match in _WORD_BEFORE_CAPITAL.finditer(text)
        if match[1] in context.source.titles and match[2].istitle()
        if match[2] not in context.source.titles and match[2] not in context.source.offices
    ]
    names += [match.span() for match in _PASCAL_CASE.finditer(text)] if _INNER_CAPITAL.search(text) else []
    if not names or not conventions_of(context.target).is_latin:
        return []
    written = attempt.text.lower()
    return [(start, end) for start, end in names if not any(map(written.__contains__, _stems(text[start:end].lower())))]


def _stems(name: str) -> tuple[str, str]:
    """An ending may take the place of its last letter, or drive out a vowel: Havel, Havla."""
    return name[:-1], name[:-2] + name[-1] if name[-2] in "eo" else name


def loses_a_tagged_name(attempt: Try) -> list[Range]:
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


def lost_amounts(attempt: Try) -> Iterator[Slip]:
    """With the quantities whose unit changed, which stay as they stand."""
    yield from (Slip(*each) for each in _misread(text_of(attempt.sentence.chunks), attempt))
    yield from changes_a_value(attempt)


def _misread(source: str, attempt: Try) -> list[Range]:
    """The amounts of each kind whose translation has gained a unit that is not theirs."""
    return [
        amount.span()
        for quantity, wrong_unit in (attempt.sentence.context.source.unit_confusions if _DIGIT.search(source) else ())
        if quantity.search(source) and len(wrong_unit.findall(attempt.text)) > len(wrong_unit.findall(source))
        for amount in quantity.finditer(source)
    ]
