"""Reads numbers that are spelled out. CLDR's rules only write them, so the words are learned from what those write."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from babel import Locale
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from tolka.service.text.words import is_in_word

_JOINERS = " -‐‑\xa0\u200b\u200c"
_EACH_JOINER = tuple(_JOINERS)
_WITHOUT_JOINERS = str.maketrans("", "", _JOINERS)
_MAGNITUDES = [10**power for power in (2, 3, 4, 5, 6, 7, 8, 9, 12)]
_WITH_CONNECTORS = (101, 120, 1001, 20_000, 20_000_000)
_SAMPLES = (118, 345, 516, 1020, 5306, 8376, 52_100, 500_181, 7_400_000)
_MOST_FORMS = 16  # of one number; Finnish has dozens

Value = int | Decimal


class Word(NamedTuple):
    end: int
    value: int

    @property
    def multiplies(self) -> bool:
        return self.value in _MAGNITUDES


class NumberWords:
    """Text is given in lower case."""

    def __init__(self, locale: Locale, more_magnitudes: Mapping[str, int]) -> None:
        self._tree: dict[str, Any] = {}  # by letter; "" holds the value of the word that ends there
        self._connectors: list[str] = []
        self._engine = _engine_for(locale)
        self.ordinal = cache(self._ordinal)  # of days
        self.magnitudes = dict(_compact_names(locale)) | dict(more_magnitudes)
        """What may follow digits, as `万` and `Mio` do."""
        self.ordinals = {form: n for n in range(1, 32) for form in self._forms(n, FormatPurpose.ORDINAL)}
        self._beginnings = {form[:3] for form in self.ordinals}
        self._learn()
        self.beginnings = re.compile("|".join(sorted(map(re.escape, self._beginnings))) or "(?!)")
        """Finds every place at which a number can start, and others."""
        self.is_reliable = all((forms := self._forms(n)) and self._value(forms[0]) == n for n in _SAMPLES)

    def _ordinal(self, number: int) -> str:
        """In digits. CLDR's default is a full stop after them."""
        with suppress(RbnfError):
            return self._engine.format_number(number, ruleset_names=["digits-ordinal"]).text
        return f"{number}."

    def may_start(self, word: str) -> bool:
        found = self.word_at(word.lower(), 0)
        return bool(found and found.value > 1 and (found.end >= min(4, len(word)) or self.word_at(word, found.end)))

    def word_at(self, text: str, start: int) -> Word | None:
        """The longest. Those of several parts, such as `quatre-vingt-dix`, may be joined in any way."""
        node, found, is_joined = self._tree, None, False
        for at in range(start, len(text)):
            if text[at] in node:
                node = node[text[at]]
                if "" in node and not (is_joined and is_in_word(text[at + 1 : at + 2])):
                    found = Word(at + 1, node[""])
            elif not (is_joined := at > start and text[at] in _JOINERS):
                break
        return found

    def read_on(self, text: str, at: int, terms: list[Value]) -> tuple[int, list[Value]]:
        """Take in the words from `at` for as long as they go on with the number. Returns its end, and its terms."""
        end, whole = at, terms
        while word := self._next_word(text, at, bool(terms)):
            if not (terms := _joined(terms, word)):
                break
            at = word.end
            if not (is_in_word(text[at - 1]) and is_in_word(text[at : at + 1])):
                end, whole = at, terms
        return end, whole

    def _next_word(self, text: str, at: int, goes_on: bool) -> Word | None:
        at += goes_on and text.startswith(_EACH_JOINER, at)
        if word := self.word_at(text, at):
            if word.value or not goes_on:
                return word
            return self.word_at(text, word.end) if not is_in_word(text[at]) else None  # the zero in 一百零五
        connector = next((each for each in self._connectors if goes_on and text.startswith(each, at)), None)
        return self.word_at(text, at + len(connector)) if connector else None

    def _learn(self) -> None:
        for number in range(100):
            for form in self._forms(number):
                self._add(form, number)
        for name, magnitude in self.magnitudes.items():
            if len(name) > 3 or not is_in_word(name):
                self._add(name, magnitude)
        for magnitude in _MAGNITUDES:
            for times in range(1, 10) if magnitude <= 1000 else (1, 2, 5):
                for form in self._forms(times * magnitude):
                    if self._value(form) != times * magnitude:
                        self._learn_multiple(form, times, magnitude)
        for form, one in product(self._forms(101), self._forms(1)):  # `ciento uno`, beside `cien`
            if form.endswith(f" {one}") and self._value(form) != 101:
                self._add(form.partition(" ")[0], 100)
        for number, hundred in product(range(10, 20), self._forms(100)[:1]):  # 一百一十, beside 十
            for form in self._forms(100 + number):
                if form.startswith(hundred) and not is_in_word(form) and self._value(form) != 100 + number:
                    self._add(form.removeprefix(hundred), number)
        forms = [form for number in _WITH_CONNECTORS for form in self._forms(number)]
        with suppress(RbnfError):
            forms.append(self._engine.format_number(101, ruleset_names=["spellout-cardinal-verbose"]).text)
        words = {word for form in forms for word in form.split()[1:-1]}
        self._connectors = sorted(f"{word} " for word in words if not self.word_at(word, 0))

    def _learn_multiple(self, form: str, times: int, magnitude: int) -> None:
        """`two hundred` teaches `hundred`. `doscientos` is learned whole."""
        first = self.word_at(form, 0)
        if first and first.value == times and len(rest := form[first.end :].strip(_JOINERS)) > 2 * is_in_word(form):
            self._add(rest, magnitude)
        else:
            self._add(form, times * magnitude)

    def _add(self, form: str, value: int) -> None:
        node = self._tree
        self._beginnings.add(re.split(f"[{re.escape(_JOINERS)}]", form)[0][: 3 if is_in_word(form) else 1])
        for letter in form.translate(_WITHOUT_JOINERS):
            node = node.setdefault(letter, {})
        node.setdefault("", value)

    def _value(self, form: str) -> Value | None:
        end, terms = self.read_on(form, 0, [])
        return sum(terms) if end == len(form) else None

    def _forms(self, number: int, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> list[str]:
        with suppress(RbnfError, ValueError):
            found = self._engine.format_number(number, purpose)
            forms = dict.fromkeys(form.lower() for form in (found.text, *found.text_by_ruleset.values()))
            return [form for form in forms if form and not any(map(str.isdecimal, form))][:_MOST_FORMS]
        return []


def _joined(terms: list[Value], word: Word) -> list[Value]:
    """`two thousand three` and `hundred` are 2000 and 300. Empty if the word starts another number."""
    if word.multiplies and (not terms or terms[-1] < word.value):
        larger = [term for term in terms if term > word.value]
        return [*larger, (sum(terms[len(larger) :]) or 1) * word.value]
    has_room = not terms or (terms[-1] >= 20 and terms[-1] % 10 ** len(str(word.value)) == 0)
    return [*terms, word.value] if has_room else []


def _engine_for(locale: Locale) -> RbnfEngine:
    names = (f"{locale.language}_{locale.script}", {"nb": "no"}.get(locale.language, locale.language))
    supported = set(RbnfEngine.get_supported_languages()) - {"root"}
    return next((RbnfEngine.for_language(name) for name in names if name in supported), None) or RbnfEngine("")


def _compact_names(locale: Locale) -> Iterator[tuple[str, int]]:
    """From patterns such as `00 million` for 10,000,000."""
    for by_plural in locale.compact_decimal_formats.values():
        for patterns in by_plural.values():
            for size, pattern in patterns.items():
                if parts := re.fullmatch(r"(0+)\s?([^\s0]+)", pattern.pattern.replace("'", "")):
                    yield parts[2].lower().rstrip("."), int(size) // 10 ** (len(parts[1]) - 1)
