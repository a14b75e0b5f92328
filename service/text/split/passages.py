"""Splitting running text, as any format hands it over, into sentences and what lies between them."""

from collections.abc import Iterator, Mapping

import regex

from tolka.service.text.chunks import OBJECT, Chunk, Cursor, Kind, raw_of, text_of
from tolka.service.text.document import Document, Vocabulary
from tolka.service.text.protect.glossary import Glossary
from tolka.service.text.protect.patterns import FACE
from tolka.service.text.protect.spans import find_spans, protect
from tolka.service.text.rules import LanguageRules, rules_for
from tolka.service.text.split.boundaries import best_cut, sentence_starts
from tolka.service.text.split.folding import fold
from tolka.service.text.split.sentences import Context, as_sentences, with_gaps
from tolka.service.text.units import Unit
from tolka.service.text.values.conventions import Conventions, conventions_of
from tolka.service.text.words import WORD, Range, has_words

# In a passage's outline, these tell ornaments from other spans. An emoji, unlike an image, may serve as a full stop.
# A face made of punctuation always does: as a stand-in, a model would make it the subject of what follows.
_EMOJI, _IMAGE, _FACE = "\ufff9", "\ufffa", "\ufffb"
_ORNAMENT = _EMOJI + _IMAGE + _FACE
_IS_FACE = regex.compile(FACE)
_BULLETS = regex.compile(
    rf"(?:[\s{_ORNAMENT}•◦‣▪·»›→]|[-–—*+>#=]++(?=\s)|-(?=\p{{L}})|\.\.\.|…|\[[ xX]\](?=\s)"
    r"|(?:\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-z]|[ivx]{1,4})[.)](?!\s\p{L}\.)|\(?[A-Z]\)|[IVX]{2,4}\.)(?=\s))*+"
)
_ORDINAL = regex.compile(r"(?<!\S)\d{1,3}\.\s$")
_SEPARATOR = regex.compile(rf"\s[|·•]\s|{_EMOJI}(?<=\w \w{{1,30}}+ ?.)[{_EMOJI}\s]*+(?=\p{{Lu}})|{_FACE}(?<!\b\w .) ")
# Alone in brackets or quotes, a word or two get a stock phrase from the model instead of a translation.
_ENCLOSED = regex.compile(r"[(\[\"“](\p{L}++(?: \p{L}++)?)[)\]\"”]")
_WINDOW = 1000  # characters; an endless sentence is first cut by length, which keeps the work linear


class SentenceSplitter:
    """For all the texts of a request that go through one model."""

    def __init__(self, vocabulary: Vocabulary, source_tag: str, target_tag: str, glossary: Mapping[str, str]) -> None:
        self.source, self.target_tag = rules_for(source_tag), target_tag
        self._vocabulary, self._target, self._terms = vocabulary, rules_for(target_tag), Glossary(glossary, self.source)
        self._conventions = conventions_of(self.source)

    def split(self, unit: Unit) -> Document:
        chunks = fold(unit.chunks, self._vocabulary)
        if not has_words(text := text_of(chunks)):
            return raw_of(chunks)
        if spans := find_spans(chunks, self._vocabulary, self._terms, unit.escape, self._conventions):
            text = text_of(chunks := protect(chunks, spans))
        context = Context(self._vocabulary, self.source, self._target, unit.escape)
        outline = "".join(map(_outline, chunks)) if OBJECT in text else text
        cursor = Cursor(chunks)
        document: Document = []
        for start, end in _sentences(text, outline, self.source):
            start, end = _without_trimmings(outline, start, end, self._conventions)
            if end - start == len(text) <= _WINDOW:
                return as_sentences(chunks, context, is_fragment=False)
            for first, last in _windows(text, start, end, self.source):
                document += raw_of(cursor.take(first))
                sentence = cursor.take(last) + cursor.take_widthless({Kind.CLOSE})
                document += as_sentences(sentence, context, is_fragment=(first, last) != (start, end))
        return with_gaps(document) + raw_of(cursor.take_rest())


def _sentences(text: str, outline: str, rules: LanguageRules) -> Iterator[Range]:
    first = 0
    for last, following in [match.span() for match in _SEPARATOR.finditer(outline)] + [(len(text), 0)]:
        start = first
        for offset in sentence_starts(text[first:last], rules):
            yield start, (start := first + offset)
        yield start, last
        first = following


def _outline(chunk: Chunk) -> str:
    if chunk.kind is not Kind.ORNAMENT:
        return chunk.text
    if isinstance(chunk.raw, str) and _IS_FACE.fullmatch(chunk.raw):
        return _FACE
    return _EMOJI if isinstance(chunk.raw, str) and chunk.raw[0] not in "<![" else _IMAGE


def _without_trimmings(outline: str, start: int, end: int, conventions: Conventions) -> Range:
    """Leave out bullets, list numbers, ornaments at either end, and the brackets around a word or two."""
    if (bullets := _BULLETS.match(outline, start, end)) and bullets.end() > start:
        is_ordinal = (ordinal := _ORDINAL.search(outline, start, bullets.end())) and _goes_on(
            outline, ordinal.end(), conventions
        )
        start = ordinal.start() if ordinal and is_ordinal else bullets.end()
    while end > start and (outline[end - 1].isspace() or outline[end - 1] in _ORNAMENT + "›→"):
        end -= 1
    enclosed = None if outline[start : start + 1].isalpha() else _ENCLOSED.fullmatch(outline, start, end)
    return enclosed.span(1) if enclosed else (start, end)


def _goes_on(text: str, start: int, conventions: Conventions) -> bool:
    """Whether the number before this is an ordinal, as in `3. Oktober`, and does not number an item."""
    word = WORD.match(text, start)
    return conventions.has_dotted_ordinals and bool(word and (word[0].islower() or word[0] in conventions.months))


def _windows(text: str, start: int, end: int, rules: LanguageRules) -> Iterator[Range]:
    while end - start > _WINDOW:
        cut = start + best_cut(text[start : start + _WINDOW], rules)
        yield start, cut
        start = cut
    if start < end:
        yield start, end
