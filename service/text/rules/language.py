"""What can be said of a language. Each default is the cautious choice, and none is English's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

Words = frozenset[str]
Pattern = regex.Pattern[str]


class Spelling(NamedTuple):
    """A character that tokenizers normalise away, so that models write another in its place."""

    character: str
    place: Pattern  # what they write, where it is wrong


@dataclass(frozen=True, slots=True, eq=False)
class LanguageRules:
    code: str
    tag: str = ""  # with the script and region, as `rules_for` was given it
    articles: Words = frozenset()
    capitals: Mapping[int, str] = field(default_factory=dict)  # where Unicode's default is wrong, for `str.translate`
    small_letters: Mapping[int, str] = field(default_factory=dict)

    # What CLDR does not say of its numbers:
    magnitudes: Mapping[str, int] = field(default_factory=dict)
    clock_words: tuple[str, ...] = ()
    year_offsets: tuple[int, ...] = ()  # of other calendars in common use
    idioms: Pattern | None = None  # whose numbers are rightly others in other languages, as 八折 is `20% off`
    either_decimal: bool = False  # its regions differ on whether `2,048` is about two
    either_date_order: bool = False  # and on whether `03/04` is in March

    # As a source:
    prior: float = 1.0  # how much likelier than others it is as the language of a word or two
    titles: Words = frozenset()  # that come before a surname
    offices: Words = frozenset()  # that may stand in the surname's place, as in `Mr President`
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
    spaces_sentences: bool = True
    spellings: tuple[Spelling, ...] = ()

    def upper(self, text: str) -> str:
        return text.translate(self.capitals).upper()

    def lower(self, text: str) -> str:
        """Offsets stay as they are."""
        return (text.translate(self.small_letters) if self.small_letters else text).replace("İ", "i").lower()


def before(*choices: str) -> tuple[Pattern, ...]:
    """For each, the space before any of its words, which are parted by bars."""
    return tuple(regex.compile(rf"\s(?=(?:{each})\s)") for each in choices)


def wide_forms(marks: str) -> tuple[Spelling, ...]:
    """The full-width forms of these marks, beside Chinese or Japanese writing."""
    wide = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u303f\uff01-\uff65]"
    places = {
        "(": rf" ?\((?=[^()]{{0,200}}\))(?:(?<={wide} ?\()|(?=[^()]*{wide}))",
        ")": r"(?<=（[^()（）]{0,200})\) ?",
    }
    # A stand-in or a number may come between, but `3,5` and `12:30` stay.
    usual = rf"(?:(?<={wide}[”’]?) ?MARK|(?<={wide}.{{0,40}})MARK(?=$|[”’」])|MARK(?= ?[“‘]?{wide})) ?"
    return tuple(
        Spelling(chr(ord(mark) + 0xFEE0), regex.compile(places.get(mark) or usual.replace("MARK", regex.escape(mark))))
        for mark in marks
    )
