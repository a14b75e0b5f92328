"""Finds the numbers in a text, in digits or in words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from tolka.service.text.values.conventions import Conventions
from tolka.service.text.values.number_words import Value
from tolka.service.text.words import WORD, is_in_word

_DIGITS = re.compile(r"(?<!\d)(?:\d{1,3}(?:[\s'’]\d{3}){1,6}(?!\d)(?:[.,٫]\d{1,20})?|\d{1,20}(?:[.,٫٬]\d{1,20}){0,8})")
_GROUPED = re.compile(r"(?!0)(\d{1,3}(?:([.,٬\s'’])(?:\d{2}\2)*\d{3})(?:\2\d{3})*)(?:(?!\2)[.,٫](\d+))?")
_PART = re.compile(r"\d+")
_NEXT_WORD = re.compile(r"[\s-]?([^\W\d]+)")
_ROMAN = re.compile(r"(?<![^\W\d])(X{0,3})(IX|IV|V?I{0,3})(?<=[IVX])(?![A-Z])")
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_SHORTEST_SURE = 3  # letters, of a magnitude: the `m` of `5m` may be metres


class Form(Enum):
    DIGITS = auto()
    WORDS = auto()
    MAYBE = auto()  # it may be no number at all


class Numeral(NamedTuple):
    start: int
    end: int
    form: Form
    value: Value | None  # None: it can be read in several ways
    readings: frozenset[Value]
    parts: tuple[Value, ...] = ()  # it may also be these, one after another


def in_digits(text: str, conventions: Conventions, is_source: bool) -> list[Numeral]:
    """With their magnitudes, as in `3 million` and `1億2000万`. Text is given in lower case."""
    found: list[Numeral] = []
    for match in _DIGITS.finditer(text):
        goes_on = bool(found) and found[-1].end == match.start()
        numeral = _with_magnitude(_plain(match, conventions, is_source), text, conventions, goes_on)
        if goes_on and (last := found[-1]).value and numeral.value:
            total, is_short = last.value + numeral.value, numeral.value < 10
            readings = _loosely([last.value, numeral.value]) if is_short else frozenset({total})
            found[-1] = Numeral(last.start, numeral.end, Form.DIGITS, None if is_short else total, readings)
        else:
            found.append(numeral)
    return found


def in_words(text: str, conventions: Conventions) -> Iterator[Numeral]:
    words, done = conventions.number_words, 0
    for match in words.beginnings.finditer(text):
        start = match.start()
        if start and is_in_word(text[start - 1]) and is_in_word(text[start]):
            continue
        if (word := WORD.match(text, start)) and (ordinal := words.ordinals.get(word[0])):
            yield Numeral(*word.span(), Form.MAYBE, ordinal, frozenset({ordinal}))
        if start < done or not (first := words.word_at(text, start)):
            continue
        end, terms = words.read_on(text, start, [])
        if not terms:  # as in `achtzigjährig`
            if first.end - start >= 4:
                yield Numeral(start, first.end, Form.MAYBE, first.value, frozenset({first.value}))
            continue
        done, value = end, sum(terms)
        has_digits_before = text[max(0, start - 2) : start].strip(" -")[-1:].isdecimal()
        is_sure = words.is_reliable and not first.multiplies and not has_digits_before and end - start > 1
        yield Numeral(start, end, Form.WORDS if is_sure else Form.MAYBE, value, _loosely(terms))


def in_roman(text: str) -> Iterator[int]:
    return (10 * len(tens) + _ROMAN_UNITS.index(units) for tens, units in _ROMAN.findall(text))


def _plain(match: re.Match[str], conventions: Conventions, is_source: bool) -> Numeral:
    """Its shape tells how to read it, apart from `2,048`, for which the language does."""
    written, parts = match[0], _PART.findall(match[0])
    if len(parts) == 1:
        return Numeral(*match.span(), Form.DIGITS, int(written), frozenset({int(written)}))
    readings: set[Value] = {Decimal(".".join(parts))} if len(parts) == 2 else set()
    if grouped := _GROUPED.fullmatch(written):
        whole = Decimal(f"{''.join(_PART.findall(grouped[1]))}.{grouped[3] or ''}")
        is_open = grouped[2] in ".," and (not conventions.is_known or (conventions.rules.either_decimal and is_source))
        if not readings or is_open or grouped[2] != conventions.decimal_sign:
            readings = {whole} | (readings if is_open else set())
        parts = parts if grouped[2].isspace() else []
    value = next(iter(readings)) if len(readings) == 1 else None
    return Numeral(*match.span(), Form.DIGITS, value, frozenset(readings), tuple(map(int, parts)))


def _with_magnitude(numeral: Numeral, text: str, conventions: Conventions, goes_on: bool) -> Numeral:
    words, following = conventions.number_words, _NEXT_WORD.match(text, numeral.end)
    if not following or not numeral.readings:
        return numeral
    name, end, times = following[1], following.end(), words.magnitudes.get(following[1], 1)
    read_to, terms = words.read_on(text, numeral.end, [1])
    if read_to > numeral.end:
        name, end, times = text[numeral.end : read_to].strip(), read_to, int(terms[0])
    is_in_number = goes_on or name in words.magnitudes or text[end : end + 1].isdecimal()  # 千 also starts units
    is_sure = times > 1 and (len(name) >= _SHORTEST_SURE or (is_in_number and not is_in_word(name[0])))
    if times == 1:  # inflected, or the start of a compound
        if not name.startswith(conventions.magnitude_starts):
            return numeral
        times = next(size for start, size in conventions.magnitude_stems if name.startswith(start))
    scaled = frozenset(reading * times for reading in numeral.readings)
    if not is_sure:
        return numeral._replace(readings=numeral.readings | scaled)
    # One character may also start a word: 第3조 is an article's number, and 2025万博 a fair's year.
    bare = {each for each in numeral.readings if len(name) == 1 and (each <= 12 or 1900 < each < 2100)}
    value = numeral.value and int(numeral.value * times)
    return Numeral(numeral.start, end, Form.DIGITS, value, scaled | bare)


def _loosely(terms: list[Value]) -> frozenset[Value]:
    """Also as `two million and a half`, or as 三千五 for 3500."""
    total, unit = sum(terms), 10 ** (len(str(terms[0])) - 1)
    if unit < 100:
        return frozenset({total})
    return frozenset({total, total + unit // 2, terms[0] + sum(terms[1:]) * unit // 10})
