"""One side of a comparison. Each way of reading it is made on first use, since few sentences need them all."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from tolka.service.text.values.conventions import DIGIT, Conventions, stem
from tolka.service.text.values.number_words import Value
from tolka.service.text.values.numerals import Form, Numeral, in_digits, in_roman, in_words
from tolka.service.text.words import WORD, Range, is_in_word

T = TypeVar("T")

_LONGEST_IN_RANGE = 6  # characters between the two numbers of `3 to 5 million`


class Slip(NamedTuple):
    """An expression whose value was lost or changed."""

    start: int
    end: int
    written: str | None = None  # in the target's convention; None: it is best left as it stands
    restated: str | None = None  # in the source's language, in a way that is harder to get wrong


class Reading:
    def __init__(self, text: str, conventions: Conventions, is_source: bool) -> None:
        self.text, self.conventions, self._is_source = text, conventions, is_source
        self.has_digits = DIGIT.search(text) is not None
        self.lower = conventions.rules.lower(text)
        self._settled: set[int] = set()  # the places of dates and times, whose numbers have been dealt with
        self.implied: set[Value] = set()  # the numbers that those may rightly turn into
        self._answers: dict[Hashable, Any] = {}

    def once(self, question: Callable[..., T], *about: Hashable) -> T:
        """`question(self, *about)`. To ask it anew for each of a sentence's numbers would take quadratic time."""
        if (key := (question, *about)) not in self._answers:
            self._answers[key] = question(self, *about)
        answer: T = self._answers[key]
        return answer

    def settle(self, place: Range, *implied: int) -> None:
        self._settled.update(range(*place))
        self.implied.update(implied)

    def is_settled(self, start: int, end: int) -> bool:
        return not self._settled.isdisjoint(range(start, end))

    @cached_property
    def digits(self) -> list[Numeral]:
        return in_digits(self.lower, self.conventions, self._is_source) if self.has_digits else []

    @cached_property
    def words(self) -> list[Numeral]:
        return list(in_words(self.lower, self.conventions))

    @cached_property
    def numerals(self) -> list[Numeral]:
        return sorted([*self.digits, *self.words], key=lambda each: each.start)

    @cached_property
    def tokens(self) -> list[str]:
        return WORD.findall(self.text)

    @cached_property
    def digit_values(self) -> set[Value]:
        return _values(self.digits)

    @cached_property
    def values(self) -> set[Value]:
        """Every number that it can be taken to hold."""
        found = _values(self.numerals).union(in_roman(self.text))
        for first, second in pairwise(each for each in self.numerals if each.value is not None):
            found |= together(first, second)
        years = [year for year in found if 1000 < year < 3000]
        found.update(part for year in years for part in (year % 100, year // 100 + 1))  # `the '80s`, 20世纪
        found.update(year - offset for year in years for offset in self.conventions.rules.year_offsets)
        return found

    def holds(self, values: Iterable[Value]) -> bool:
        return not self.digit_values.isdisjoint(values) or not self.values.isdisjoint(values)

    def mentions(self, number: int, full: Mapping[str, int], short: Mapping[str, int]) -> bool:
        """A month or a weekday, however it is inflected."""
        stems = {stem(name.lower(), 3) for name, each in full.items() if each == number}
        return any(self.has_word(each) for each in stems) or any(
            self.has_word(name.lower(), whole=True) for name, each in short.items() if each == number
        )

    def has_word(self, start: str, whole: bool = False) -> bool:
        at = -1
        while (at := self.lower.find(start, at + 1)) >= 0:
            before, after = self.lower[at - 1 : at], self.lower[at + len(start) :][:1]
            if not (is_in_word(before) and is_in_word(start[0])) and not (
                whole and after.isalpha() and is_in_word(after)
            ):
                return True
        return False


def together(first: Numeral, second: Numeral) -> set[Value]:
    """What neighbours may mean beside their own values: `3 to 5 million`, `nineteen eighty-four`."""
    assert first.value is not None and second.value is not None
    if not 0 <= second.start - first.end <= _LONGEST_IN_RANGE:
        return set()
    found = {first.value * 10**power for power in range(3, 13) if second.value >= 10**power > first.value / 1000}
    if Form.DIGITS not in (first.form, second.form):
        found.add(int(f"{first.value}{second.value}"))
    return found


def _values(numerals: Iterable[Numeral]) -> set[Value]:
    return {value for each in numerals for value in (*each.readings, *each.parts)}
