"""Undoing a model's habits with spaces and punctuation, above all at the edges of what it was shown."""

import re

import regex

from tolka.service.text.rules import LanguageRules

QUOTES = '"“”'
_ANY_QUOTE = regex.compile(r"[\"“”„«»‹›「」『』]")
_LINE_SPACE = regex.compile(r"[^\S\xa0\u202f]|[\x00-\x1f]")  # French wants its no-break spaces
# Before a stop or a comma, and between a sentence's end and the quote that closes it.
_STRAY_SPACE = re.compile(r" (?=[.,](?: |$))| (?<=[.!?] )(?=[\"“”](?:[ ,.]|$))")
_FIRST_WORD = regex.compile(r"\p{Lu}\p{Ll}*+(?=[ ,'’])")


def tidy(source: str, output: str, target: LanguageRules, *, is_fragment: bool) -> str:
    words = output.split() if output.isprintable() else filter(None, _LINE_SPACE.split(output.strip()))
    translation = " ".join(words)
    if not source.startswith("-"):
        translation = translation.removeprefix("- ")  # a habit learned from subtitles
    if _STRAY_SPACE.search(translation) and not _STRAY_SPACE.search(source):
        translation = _STRAY_SPACE.sub("", translation)
    if is_fragment:
        translation = _as_fragment(source, translation, target)
    # The quotation was opened in an earlier sentence. After a digit, the mark stands for inches.
    if source[-1] in QUOTES and not source[-2:-1].isdecimal() and not _ANY_QUOTE.search(translation):
        translation += target.closing_quote or source[-1]
    return translation


def _as_fragment(source: str, translation: str, target: LanguageRules) -> str:
    if source[0] not in ",;:":
        translation = translation.lstrip(",;: ")  # the part before it has brought its own
    first = _FIRST_WORD.match(translation)
    # Other words may owe their capital to being a name or, in German, a noun.
    if first and source[0].islower() and first[0].lower() in target.small_words and first[0] not in source:
        translation = translation[0].lower() + translation[1:]
    if not source.rstrip(QUOTES).endswith("."):
        translation = translation.removesuffix(".").rstrip()
        if source[-1] in ",;:" and translation[-1:].isalnum():
            translation += source[-1]
    return translation
