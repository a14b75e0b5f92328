"""Terms whose translation the caller gives."""

import unicodedata
from collections.abc import Iterator, Mapping

import regex

from tolka.service.errors import InvalidRequestError
from tolka.service.messages import MAX_GLOSSARY_TERMS
from tolka.service.text.budget import current_budget
from tolka.service.text.rules import LanguageRules
from tolka.service.text.words import IN_WORD, is_in_word

MAX_TERM_CHARACTERS = 200
_TERM_BYTES = 600  # in the index, of which there is one for each source language

_TOKEN = regex.compile(rf"{IN_WORD}+|\S", regex.V1)
_ALIKE = str.maketrans("\n‘’ʼ“”‐‑", " '''\"\"--")


class Glossary:
    """Finds whole terms, the longest first. A term in lower case matches in any case; one with capitals, as written
    or in upper case."""

    def __init__(self, entries: Mapping[str, str], rules: LanguageRules) -> None:
        if len(entries) > MAX_GLOSSARY_TERMS:
            raise InvalidRequestError(f"The glossary has more than {MAX_GLOSSARY_TERMS:,} terms. Send fewer.")
        self._rules = rules
        self._translations: dict[str, str] = {}
        lengths: dict[str, set[int]] = {}
        for term, translation in entries.items():
            if max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
                raise InvalidRequestError(f"A glossary entry is longer than {MAX_TERM_CHARACTERS} characters.")
            current_budget().hold(_TERM_BYTES + 4 * len(term))
            term, translation = " ".join(term.split()).translate(_ALIKE), translation.strip()
            if not _TOKEN.match(term) or len(translation.splitlines()) != 1:
                raise InvalidRequestError("Each glossary entry needs a term and a translation of one line.")
            for spelling in (term, unicodedata.normalize("NFC", term), unicodedata.normalize("NFD", term)):
                self._translations[spelling] = translation
                self._translations.setdefault(rules.upper(spelling), translation)
                first = _TOKEN.findall(spelling)[0]
                lengths.setdefault(rules.lower(first).casefold(), set()).update((len(spelling), len(spelling.upper())))
        # Looked up by first word, so that the work per word of text does not grow with the glossary.
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Start, end and translation of the longest term at each place. They may overlap."""
        if not self._lengths:
            return
        text, budget = text.translate(_ALIKE), current_budget()
        for token in _TOKEN.finditer(text):
            for length in self._lengths.get(self._rules.lower(token[0]).casefold(), ()):
                budget.spend(1)
                start, end = token.start(), token.start() + length
                found = text[start:end]
                translation = self._translations.get(found) or self._translations.get(self._rules.lower(found))
                if translation and end <= len(text) and not (is_in_word(found[-1]) and is_in_word(text[end : end + 1])):
                    yield start, end, translation
                    break
