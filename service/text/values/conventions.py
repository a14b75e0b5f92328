"""How one language writes numbers, times and dates. It all comes from CLDR, through Babel."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import Any

from babel import Locale, UnknownLocaleError

from tolka.service.text.rules import LanguageRules
from tolka.service.text.values.number_words import NumberWords
from tolka.service.text.words import UNSPACED_LETTER, WORD

_REMEMBERED_WORDS = 8192
DIGIT = re.compile(r"\d")
_NOON = 12 * 3600


class Conventions:
    def __init__(self, rules: LanguageRules) -> None:
        self.rules, self.locale = rules, _locale(rules)
        self.is_known = self.locale.language != "root"
        self.decimal_sign: str = self.locale.number_symbols["latn"]["decimal"]
        self.number_words = NumberWords(self.locale, rules.magnitudes)
        self.months, self.short_months = _names(self.locale.months if self.is_known else {})
        self.weekdays, self.short_weekdays = _names(self.locale.days if self.is_known else {})
        self.is_latin = any(map(str.isascii, self.short_months | self.months))
        self.date_order = "".join(dict.fromkeys(re.findall("[dMy]", self.locale.date_formats["short"].pattern)))
        self.has_twelve_hours = "h" in self.locale.time_formats["short"].pattern.partition("'")[0]
        self.has_dotted_ordinals = self.number_words.ordinal(3) == "3." and self.is_latin
        self._is_value_word = lru_cache(_REMEMBERED_WORDS)(self._starts_a_value)

    def may_hold_values(self, text: str) -> bool:
        """Quick, since most sentences hold none."""
        return bool(DIGIT.search(text)) or any(map(self._is_value_word, text.split()))

    @cached_property
    def magnitude_stems(self) -> list[tuple[str, int]]:
        """The longest name comes first."""
        sizes = self.number_words.magnitudes
        return [(stem(name, 2), sizes[name]) for name in sorted(sizes, key=len, reverse=True)]

    @cached_property
    def magnitude_starts(self) -> tuple[str, ...]:
        return tuple(start for start, _ in self.magnitude_stems)

    @cached_property
    def halves(self) -> dict[str, bool]:
        """Its own `a.m.` and `p.m.`, and whether each is after noon."""
        return {name: half == "pm" for half in ("am", "pm") for name in self._period_names(half)}

    @cached_property
    def clock_words(self) -> list[str]:
        """What follows an hour, as `Uhr` does."""
        pattern = self.locale.datetime_skeletons["H"].pattern
        return [*filter(None, [re.sub(r"H+|['\s]", "", pattern)]), *self.rules.clock_words]

    def period_stems(self, periods: Iterable[str]) -> list[str]:
        names = {name for period in periods for name in self._period_names(period)} - {"AM", "PM"}
        return [stem(max(name.lower().split(), key=len), 1) for name in names]

    def _period_names(self, period: str) -> set[str]:
        tables = (each.get(width, {}) for each in self.locale.day_periods.values() for width in ("abbreviated", "wide"))
        return {table[period] for table in tables if period in table}

    @cached_property
    def late_stems(self) -> list[str]:
        """Of the words that put an hour after noon, such as `evening`."""
        rules = self.locale.day_period_rules.get(None, {})
        late = [name for name, (rule, *_) in rules.items() if max(rule.values()) > _NOON]
        stems, early = self.period_stems(["pm", "noon", "night1", *late]), self.period_stems(["morning1"])
        return [each for each in stems if each not in early]

    @cached_property
    def zones(self) -> dict[str, str]:
        """Time zones, by their abbreviations here and in English."""
        tables = (each.meta_zones for each in (Locale("en"), Locale("en", "GB"), self.locale))
        short = ((zone, names.get("short", {})) for table in tables for zone, names in table.items())
        return {name: zone for zone, names in short for name in names.values() if name.isalpha()} | {"UTC": "GMT"}

    def zone_words(self, zone: str) -> set[str]:
        """Those in its full names that few other zones have."""
        words, counts = self._zone_words
        return {word for word in words.get(zone, ()) if counts[word] < len(words) / 8}

    @cached_property
    def _zone_words(self) -> tuple[dict[str, set[str]], Counter[str]]:
        names = {zone: " ".join(each.get("long", {}).values()) for zone, each in self.locale.meta_zones.items()}
        words = {zone: set(WORD.findall(text.lower())) for zone, text in names.items()}
        return words, Counter(word for each in words.values() for word in each)

    def _starts_a_value(self, word: str) -> bool:
        if UNSPACED_LETTER.search(word):
            return True
        return any(each in self.weekdays or self.number_words.may_start(each) for each in WORD.findall(word))


@cache
def conventions_of(rules: LanguageRules) -> Conventions:
    return Conventions(rules)


def stem(word: str, ending: int) -> str:
    """What is left of it in any case that a grammar may ask for."""
    return word if UNSPACED_LETTER.search(word) else word[: max(4, len(word) - ending)]


def _locale(rules: LanguageRules) -> Locale:
    for name in (rules.tag, rules.code):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(name.replace("-", "_"))
    return Locale("root")


def _names(contexts: Mapping[str, Any]) -> tuple[dict[str, int], dict[str, int]]:
    """Full names and short ones, each in the cases that it is written in."""

    def spellings(width: str) -> Iterator[tuple[str, int]]:
        for context in contexts.values():
            for number, name in context[width].items():
                bare = name.rstrip(".")
                yield from ((each, number) for each in (bare, bare[0].upper() + bare[1:], bare.upper()))

    full, short = dict(spellings("wide")), dict(spellings("abbreviated"))
    for name, number in full.items():
        if short.get(name[:3]) == number:  # `Sept` and `Thurs`
            short |= {name[:length]: number for length in (4, 5)}
    return full, {name: number for name, number in short.items() if name not in full}
