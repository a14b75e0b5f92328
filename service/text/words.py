"""What counts as a word or a number, in scripts with and without spaces."""

from functools import lru_cache

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""For use in a character class: the scripts that put no space between words."""

UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")

IN_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
"""A character of a word that ends at a space or punctuation. Needs `regex.V1`."""

WORD = regex.compile(rf"{IN_WORD}+|[{UNSPACED}]\p{{M}}*", regex.V1)
"""A word; where there are no spaces to tell by, one character."""

NUMBER = r"\d++(?:[.,]\d++)*+"
SPACED_NUMBER = rf"{NUMBER}(?:[\s'’](?=\d{{3}}(?!\d)){NUMBER})*+"
"""Also with its thousands set apart, as in `1 250,50`."""

Range = tuple[int, int]

_LAST = regex.compile(rf"(?r)(?P<tag><[^<>]*>)|(?P<unspaced>[。！？｡，、；：{UNSPACED}])|[\p{{STerm}},;:\p{{L}}]")
_REMEMBERED_CHARACTERS = 8192
_IN_WORD = regex.compile(IN_WORD, regex.V1)
_TRANSLATABLE = regex.compile(rf"\p{{L}}[\p{{L}}\p{{M}}]|[{UNSPACED}\p{{Hangul}}]")


@lru_cache(_REMEMBERED_CHARACTERS)
def is_in_word(character: str) -> bool:
    return _IN_WORD.match(character) is not None


def has_words(text: str) -> bool:
    """Whether there is anything to translate. Numbers, punctuation and lone letters are not."""
    return _TRANSLATABLE.search(text) is not None


def ends_unspaced(text: str) -> bool:
    """Whether it ends as Chinese does, so that no space is to follow. Closing quotes and markup do not count."""
    last = next((match for match in _LAST.finditer(text) if not match["tag"]), None)
    return bool(last and last["unspaced"])


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def primary_language(tag: str) -> str:
    """`de` for `de-AT`."""
    return tag.replace("_", "-").partition("-")[0].lower()
