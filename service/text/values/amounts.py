"""Numbers that are no part of a date or a time."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from babel.numbers import format_decimal

from tolka.service.text.values.clock import is_late
from tolka.service.text.values.conventions import Conventions
from tolka.service.text.values.number_words import Value
from tolka.service.text.values.numerals import Form, Numeral
from tolka.service.text.values.reading import Reading, Slip, together

_LARGEST_SPELLED_OUT = 12
_SMALLEST_SURE = 3  # one and two are also articles, pronouns, `both` and `twice`
_SMALLEST_GROUPED = 10_000
_LONGEST_WRITTEN = 28  # digits; Babel fails past the precision of a `Decimal`


def slips(source: Reading, target: Reading) -> Iterator[Slip]:
    """A number in digits must be found again. One that is small or spelled out has many other ways to be said, so it
    counts only if another number stands in its place."""
    for numeral in source.numerals:
        if numeral.form is Form.MAYBE or source.is_settled(numeral.start, numeral.end) or not _matters(numeral):
            continue
        if target.holds(numeral.readings) or target.holds(_other_readings(numeral, source, target)):
            continue
        if numeral.parts and all(target.holds({part, part - 12}) for part in numeral.parts):
            continue
        if _must_come_through(numeral, source) or source.once(_has_a_stranger, target):
            yield _slip(numeral, source, target.conventions)


def _matters(numeral: Numeral) -> bool:
    return numeral.form is Form.DIGITS or (numeral.value or 0) >= _SMALLEST_SURE


def _must_come_through(numeral: Numeral, source: Reading) -> bool:
    rewritten = source.conventions.rules.rewritten_after_number
    is_small = isinstance(numeral.value, int) and numeral.value <= _LARGEST_SPELLED_OUT
    return (
        numeral.form is Form.DIGITS and not is_small and not (rewritten and rewritten.match(source.text, numeral.end))
    )


def _other_readings(numeral: Numeral, source: Reading, target: Reading) -> set[Value]:
    if (value := numeral.value) is None:
        return set()
    found = set(source.once(_with_neighbours).get(numeral, ()))
    if value <= 12 or (value <= 24 and target.once(is_late)):  # an hour
        found.add(value + 12 if value <= 12 else value - 12)
    if 1000 < value < 3000:
        found.update(value - offset for offset in source.conventions.rules.year_offsets)
        found.add(value % 100)  # `1950-53`, `the '80s`
    return found


def _with_neighbours(text: Reading) -> dict[Numeral, set[Value]]:
    found: dict[Numeral, set[Value]] = {}
    for first, second in pairwise(each for each in text.numerals if each.value is not None):
        values = together(first, second)
        found.setdefault(first, set()).update(values)
        found[second] = {each for each in values if each < 10_000}
    return found


def _has_a_stranger(source: Reading, target: Reading) -> bool:
    known = source.values | source.implied | {value + 12 for value in source.values if value <= 12}
    return any(
        each.form is not Form.MAYBE
        and (each.value or 0) >= _SMALLEST_SURE
        and known.isdisjoint([*each.readings, *each.parts])
        for each in (*target.digits, *target.words)
    )


def _slip(numeral: Numeral, source: Reading, target: Conventions) -> Slip:
    value, text = numeral.value, source.text[numeral.start : numeral.end]
    if value is not None and len(f"{Decimal(value):f}") > _LONGEST_WRITTEN:
        return Slip(numeral.start, numeral.end)
    if value is None or not target.is_known or (text.isdigit() and text.isascii()):
        return Slip(numeral.start, numeral.end, str(value) if numeral.form is Form.WORDS else None)
    decimals = -int(Decimal(value).as_tuple().exponent)
    is_grouped = value >= _SMALLEST_GROUPED or not (text.isdigit() or numeral.form is Form.WORDS)
    whole = target.locale.decimal_formats[None].pattern.partition(".")[0] if is_grouped else "0"
    written = format_decimal(value, f"{whole}.{'0' * decimals}".rstrip("."), target.locale)
    is_restated = numeral.form is Form.WORDS and not is_grouped
    return Slip(numeral.start, numeral.end, written, written if is_restated else None)
