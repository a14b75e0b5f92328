"""Dates in digits, and the names of months and weekdays."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import regex
from babel.dates import format_date

from tolka.service.text.values.conventions import Conventions
from tolka.service.text.values.reading import Reading, Slip
from tolka.service.text.words import is_in_word

_IN_DIGITS = re.compile(r"(?<![\d./-])(\d{1,2}|\d{4})([./-])\s?(\d\d?)\2\s?(\d{4}|\d\d?)(?![./-]?\d)")
_DAY_BEFORE = regex.compile(r"(?r)(?<!\d)\d\d?(?:\.|\p{L}{1,3})?\s(?:\p{Ll}{2}\s)?")  # `5th of `, `5 de `
_DAY_AFTER = re.compile(r"\.?\s?\d")
_IN_A_DATE = re.compile(r"\.?,?\s(?=\d\d?[./:]\d|(?:\d\d?\S{0,3}\s(?:\w\w\s)?)?(\w+))")
_ORDINAL = re.compile(r"(?<![\d.,])(\d\d?)[^\W\d]{1,2}\b")


def slips(source: Reading, target: Reading) -> Iterator[Slip]:
    if source.conventions.is_known and source.has_digits:
        yield from _in_digits(source, target)
    if source.conventions.is_known and target.conventions.is_known:
        yield from _weekdays(source, target)
        if source.has_digits:
            yield from _months(source, target)
            yield from _gained_months(source, target)


def _in_digits(source: Reading, target: Reading) -> Iterator[Slip]:
    """One that can be read in two ways must stay as it stands."""
    for match in _IN_DIGITS.finditer(source.text):
        if not (dates := _readings(match, source.conventions)):
            continue
        source.settle(match.span(), *(part for date in dates for part in (date.year, date.month, date.day)))
        date, *others = dates
        if match[0] in target.text or (not others and _is_kept(date, target)):
            continue
        if others or len(match[1] + match[4]) < 5 or not target.conventions.is_known:  # nor is a century guessed
            yield Slip(*match.span())
        else:
            written, restated = (format_date(date, "long", each.conventions.locale) for each in (target, source))
            yield Slip(*match.span(), written, restated)


def _readings(match: re.Match[str], conventions: Conventions) -> set[datetime.date]:
    """By the language's order, unless only the other gives a date."""
    first, second, third = map(int, match.group(1, 3, 4))
    own = "yMd" if len(match[1]) == 4 else "Mdy" if conventions.date_order == "Mdy" else "dMy"
    found = set()
    for order in (own, {"Mdy": "dMy", "dMy": "Mdy"}.get(own, own)):
        fields = dict(zip(order, (first, second, third), strict=True))
        with suppress(ValueError):
            found.add(datetime.date(fields["y"] + 2000 * (fields["y"] < 100), fields["M"], fields["d"]))
        if found and not conventions.rules.either_date_order:
            break
    return found


def _dates_in_digits(text: Reading) -> set[datetime.date]:
    return {date for match in _IN_DIGITS.finditer(text.text) for date in _readings(match, text.conventions)}


def _is_kept(date: datetime.date, target: Reading) -> bool:
    conventions = target.conventions
    if date in target.once(_dates_in_digits):
        return True
    has_month = target.once(_has_month, date.month) or not conventions.is_known
    return has_month and target.holds({date.day}) and target.holds({date.year, date.year % 100})


def _months(source: Reading, target: Reading) -> Iterator[Slip]:
    """Those beside a day. A name in full is seldom lost, and counts only if another stands in its place."""
    for match, month in _dated_months(source):
        source.implied.add(month)
        if target.once(_has_month, month) or target.holds({month}):
            continue
        if match[0] not in source.conventions.months or source.once(_has_a_strange_month, target):
            written, restated = (each.conventions.locale.months["format"]["wide"][month] for each in (target, source))
            yield Slip(match.start(), _end_of(match, source), written, restated)


def _weekdays(source: Reading, target: Reading) -> Iterator[Slip]:
    reads, writes = source.conventions, target.conventions
    for match in _find_names(source, weekdays=True):
        if is_short := match[0] not in reads.weekdays:
            date = _IN_A_DATE.match(source.text, match.end())
            if not date or (date[1] and date[1] not in reads.months and date[1] not in reads.short_months):
                continue
        day = (reads.short_weekdays if is_short else reads.weekdays)[match[0]]
        if target.once(_has_weekday, day):
            continue
        if is_short or source.once(_has_a_strange_weekday, target):
            written, restated = (each.locale.days["format"]["wide"][day] for each in (writes, reads))
            yield Slip(match.start(), _end_of(match, source), written, restated)


def _has_a_strange_weekday(source: Reading, target: Reading) -> bool:
    days = {target.conventions.weekdays.get(each[0]) for each in _find_names(target, weekdays=True)}
    return any(day is not None and not _has_weekday(source, day) for day in days)


def _has_weekday(text: Reading, day: int) -> bool:
    return text.mentions(day, text.conventions.weekdays, text.conventions.short_weekdays)


def _gained_months(source: Reading, target: Reading) -> Iterator[Slip]:
    """As when `on the 3rd` becomes `am 3. Juni`."""
    for match in _ORDINAL.finditer(source.text):
        day = int(match[1])
        if match[0] == source.conventions.number_words.ordinal(day) and source.once(_has_a_strange_month, target, day):
            yield Slip(*match.span(), target.conventions.number_words.ordinal(day))


def _has_a_strange_month(source: Reading, target: Reading, day: int | None = None) -> bool:
    return any(
        not source.once(_has_month, month)
        and (month == day or not source.holds({month}))
        and (day is None or re.search(rf"(?<!\d){day}(?!\d)", target.text[max(0, match.start() - 8) : match.end() + 4]))
        for match, month in _dated_months(target)
    )


def _has_month(text: Reading, month: int) -> bool:
    return text.mentions(month, text.conventions.months, text.conventions.short_months)


def _dated_months(text: Reading) -> Iterator[tuple[re.Match[str], int]]:
    conventions = text.conventions
    for match in _find_names(text, weekdays=False):
        is_dated = _DAY_AFTER.match(text.text, match.end()) or _DAY_BEFORE.match(text.text, 0, match.start())
        if is_dated and not text.is_settled(*match.span()):
            yield match, conventions.months.get(match[0]) or conventions.short_months[match[0]]


def _end_of(name: re.Match[str], text: Reading) -> int:
    """With the stop of an abbreviation, unless that ends the sentence."""
    return name.end() + (text.text.startswith(".", name.end()) and name.end() + 1 < len(text.text))


def _find_names(text: Reading, weekdays: bool) -> Iterator[re.Match[str]]:
    for match in _names(text.conventions, weekdays).finditer(text.text):
        edges = (text.text[at - 1 : at + 1] for at in match.span() if at)
        if not any(len(pair) == 2 and all(map(is_in_word, pair)) for pair in edges):
            yield match


@cache
def _names(conventions: Conventions, weekdays: bool) -> re.Pattern[str]:
    names = conventions.months | conventions.short_months
    names = conventions.weekdays | conventions.short_weekdays if weekdays else names
    return re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
