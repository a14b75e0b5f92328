"""Splitting running text, as any format hands it over, into sentences and what lies between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from tolka.service.text.chat import spell_out
from tolka.service.text.chunks import Cursor, Kind, Piece, raw_of, text_of
from tolka.service.text.document import Document, Vocabulary
from tolka.service.text.job import Job
from tolka.service.text.protect.spans import find_ranges, protect
from tolka.service.text.restore.restoring import Escape
from tolka.service.text.split.boundaries import best_cut, sentence_starts
from tolka.service.text.split.folding import fold
from tolka.service.text.split.sentences import Context, as_sentences
from tolka.service.text.words import has_words, primary_language

# In a passage's outline, these tell ornaments from other spans. An emoji, unlike an image, may serve as a full stop.
_EMOJI, _IMAGE = "\ufff9", "\ufffa"
_ORNAMENT = _EMOJI + _IMAGE
_BULLETS = regex.compile(
    rf"(?:[\s{_ORNAMENT}•◦‣▪·»›→]|[-–—*+>#=]++(?=\s)|-(?=\p{{L}})|\.\.\.|…|\[[ xX]\](?=\s)"
    r"|(?:\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-z]|[ivx]{1,4})[.)]|\(?[A-Z]\)|[IVX]{2,4}\.)(?=\s))*+"
)
_SEPARATOR = regex.compile(rf"\s[|·•]\s|{_EMOJI}(?<=\w \w{{1,30}}+ ?.)[{_EMOJI}\s]*+(?=\p{{Lu}})")
# Alone in brackets or quotes, a word or two get a stock phrase from the model instead of a translation.
_ENCLOSED = regex.compile(r"[(\[\"“](\p{L}++(?: \p{L}++)?)[)\]\"”]")
_WINDOW = 1000  # characters; an endless sentence is first cut by length, which keeps the work linear


@dataclass(frozen=True, slots=True)
class Splitter:
    vocabulary: Vocabulary
    job: Job

    def split(self, pieces: Sequence[Piece], escape: Escape) -> Document:
        pieces = fold(pieces, self.vocabulary)
        if not has_words(text_of(pieces)):
            return raw_of(pieces)
        if ranges := find_ranges(pieces, self.vocabulary, self.job.terms, escape):
            pieces = protect(pieces, ranges)
        context = Context(
            primary_language(self.job.source_language), primary_language(self.job.target_language), escape
        )
        if context.source_language == "en":
            pieces = spell_out(pieces)
        text = text_of(pieces)
        outline = "".join(map(_outline, pieces))

        cursor = Cursor(pieces)
        document: Document = []
        for start, end in _sentences(text, outline, context.source_language):
            start, end = _without_trimmings(outline, start, end)
            for first, last in _windows(text, start, end):
                document += raw_of(cursor.take(first))
                sentence = cursor.take(last) + cursor.take_widthless({Kind.CLOSE})
                document += as_sentences(sentence, self.vocabulary, context, is_fragment=(first, last) != (start, end))
        return document + raw_of(cursor.take_rest())


def _sentences(text: str, outline: str, language: str) -> Iterator[tuple[int, int]]:
    edges = [0, *(offset for match in _SEPARATOR.finditer(outline) for offset in match.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        starts = (start + offset for offset in sentence_starts(text[start:end], language))
        yield from pairwise([start, *starts, end])


def _outline(piece: Piece) -> str:
    if piece.kind is not Kind.ORNAMENT:
        return piece.text
    return _EMOJI if isinstance(piece.raw, str) and piece.raw[0] not in "<![" else _IMAGE


def _without_trimmings(outline: str, start: int, end: int) -> tuple[int, int]:
    """Leave out bullets, list numbers, ornaments at either end, and the brackets around a word or two."""
    if bullets := _BULLETS.match(outline, start, end):
        start = bullets.end()
    while end > start and (outline[end - 1].isspace() or outline[end - 1] in _ORNAMENT + "›→"):
        end -= 1
    enclosed = _ENCLOSED.fullmatch(outline, start, end)
    return enclosed.span(1) if enclosed else (start, end)


def _windows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > _WINDOW:
        cut = start + best_cut(text[start : start + _WINDOW])
        yield start, cut
        start = cut
    if start < end:
        yield start, end
