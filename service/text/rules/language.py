"""What can be said of a language. Each default is the cautious choice, and none is English's."""

from dataclasses import dataclass

import regex

Words = frozenset[str]
Pattern = regex.Pattern[str]


@dataclass(frozen=True, slots=True)
class LanguageRules:
    code: str
    articles: Words = frozenset()

    # As a source:
    prior: float = 1.0  # how much likelier than others it is as the language of a word or two
    abbreviations: Words = frozenset()  # that sentencex does not know
    no_abbreviations: Words = frozenset()  # that it takes for abbreviations even before a capital
    open_ends: Words = frozenset()  # a line that ends in one of these goes on
    clause_starts: tuple[Pattern, ...] = ()  # the best places to cut come first
    phrase_starts: tuple[Pattern, ...] = ()
    common_words: Words = frozenset()  # and seldom words of another language
    grows_into: Words = frozenset()  # the languages in which its translations are known to come out longer
    rewritten_after_number: Pattern | None = None  # marks a number that may rightly change
    unit_confusions: tuple[tuple[Pattern, Pattern], ...] = ()  # a quantity, and the units that it is mistaken for

    # As a target:
    small_words: Words = frozenset()  # never capitalised within a sentence
    closing_quote: str | None = None  # None: as in the source


def before(*choices: str) -> tuple[Pattern, ...]:
    """For each, the space before any of its words, which are parted by bars."""
    return tuple(regex.compile(rf"\s(?=(?:{each})\s)") for each in choices)
