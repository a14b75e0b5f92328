"""Signs that a translation went wrong."""

import unicodedata
from collections import Counter

import regex

from tolka.service.messages import TranslationWarning, WarningKind
from tolka.service.text.document import Output

SOURCE_KEPT = TranslationWarning(
    WarningKind.SOURCE_KEPT, "The model gave no usable translation of a sentence, so it was left as it was."
)
UNUSUAL_LENGTH = TranslationWarning(
    WarningKind.UNUSUAL_LENGTH, "The translation of a sentence is far shorter or longer than its source. Check it."
)

_SYLLABLES = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}\p{Ethiopic}]")
_IDEOGRAPHS = regex.compile(r"\p{Han}")
_REPEAT = regex.compile(r"(.{2,80}?)\1{2,}")
_NOT_LETTERS = regex.compile(r"\W+")

_WORD = regex.compile(r"\p{L}+")
# Common in English, and seldom words of other languages.
_ENGLISH = frozenset(
    {"the", "and", "of", "with", "that", "this", "it", "you", "your", "they", "what", "have", "would", "be", "going"}
)
_FEWEST_UNTRANSLATED = 3

_LENGTHENING = frozenset({("en", "de"), ("en", "fr"), ("en", "ro")})

_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_SEPARATOR = regex.compile(r"(?<=\d)[.,'’](?=\d)")
_SPACED_THOUSANDS = regex.compile(r"(?<=\d)[.,]?\s(?=\d{3}(?!\d))")
# Times, decades and ordinals are rightly rewritten: "11 pm" is "23 Uhr", and "the 80s" may be spelled out.
_REWRITTEN = regex.compile(r":\d|\s?[ap]\.?m\b|'?s\b|st\b|nd\b|rd\b|th\b", regex.IGNORECASE)
_LARGEST_SPELLED_OUT = 12


def has_run_away(source: str, output: Output) -> bool:
    """Whether the output is cut short, empty, or loops where its source does not."""
    if not output.complete or not any(map(str.isalnum, output.text)):
        return True
    words = output.text.lower().split()
    if len(set(words)) > len(words) * 0.8 and len(output.text) < len(source) * 2:
        return False  # the usual case, without the search below
    return _most_repeats(output.text) > _most_repeats(source) + 1


def _most_repeats(text: str) -> int:
    """How often the most repeated stretch comes in a row. Twice is common in any language, and counts as once."""
    letters = _NOT_LETTERS.sub(" ", text.lower()) + " "
    repeats = (len(match[0]) // len(match[1]) for match in _REPEAT.finditer(letters) if not match[1].strip().isdigit())
    return max(repeats, default=1)


def is_still_english(source: str, translation: str) -> bool:
    """Whether the model copied or reworded most of an English sentence. Names, having capitals, do not count."""
    if _ENGLISH.isdisjoint(translation.split()):
        return False
    known = _ENGLISH.union(_WORD.findall(source))
    words = _WORD.findall(translation)
    english = sum(word in known and word.islower() for word in words)
    return english >= _FEWEST_UNTRANSLATED and 2 * english > len(words)


def is_too_short(source: str, translation: str) -> bool:
    return _length(translation) < 0.55 * _length(source) - 8


def has_lost_a_clause(source: str, translation: str, languages: tuple[str, str]) -> bool:
    """A slighter shortfall tells too, where translations are known to come out longer than their sources."""
    slightly = languages in _LENGTHENING and _length(translation) < 0.92 * len(source) - 20
    return slightly or is_too_short(source, translation)


def is_too_long(source: str, translation: str) -> bool:
    return _length(translation) > 2.2 * _length(source) + 20


def _length(text: str) -> int:
    """About as many letters as the text would take in an alphabet."""
    if text.isascii():
        return len(text)
    return len(text) + len(_SYLLABLES.findall(text)) + 2 * len(_IDEOGRAPHS.findall(text))


def lost_numbers(source: str, translation: str) -> set[str]:
    """The numbers of the source, as written there, that the translation lacks. Separators may differ."""
    numbers = [
        match[0]
        for match in _NUMBER.finditer(source)
        if not _REWRITTEN.match(source, match.end()) and source[match.start() - 1 : match.start()] != ":"
    ]
    if not numbers:
        return set()
    found = Counter(map(_digits, _NUMBER.findall(translation)))
    found |= Counter(map(_digits, _NUMBER.findall(_SPACED_THOUSANDS.sub("", translation))))
    found |= Counter(map(_digits, regex.findall(r"\d+", translation)))
    return {
        number
        for number in numbers
        if not found[digits := _digits(number)] and (len(number) > 2 or int(digits) > _LARGEST_SPELLED_OUT)
    }


def find_numbers(text: str, numbers: set[str]) -> list[tuple[int, int]]:
    return [match.span() for match in _NUMBER.finditer(text) if match[0] in numbers]


def _digits(number: str) -> str:
    return "".join(str(unicodedata.digit(digit)) for digit in _SEPARATOR.sub("", number))
