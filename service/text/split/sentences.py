"""A sentence that is fit for the model, and the ways to cut one into smaller ones."""

from collections.abc import Container, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from tolka.service.text.chunks import BREAKS, OBJECT, SPANS, TAGS, Chunk, Cursor, Kind, raw_of, text_of
from tolka.service.text.document import Document, Vocabulary, size_of
from tolka.service.text.protect.spans import Protected, join_neighbours, protect, without_overlaps
from tolka.service.text.protect.standins import Masked, Naming, mask
from tolka.service.text.rules import LanguageRules
from tolka.service.text.split.boundaries import best_cut
from tolka.service.text.units import Escape
from tolka.service.text.words import UNSPACED_LETTER, ends_unspaced, has_words

# Past these, models begin to drop clauses and confuse stand-ins, whatever length they accept.
_MOST_TOKENS = 100
_MOST_STAND_INS = 8
_MOST_MARKS = 150  # bounds the work of placing tags

_LEADING = regex.compile(r"[\s,;:.!?)\]]*")


class Context(NamedTuple):
    """What a sentence knows of its request and of its place."""

    vocabulary: Vocabulary
    source: LanguageRules
    target: LanguageRules
    escape: Escape


class Sentence(NamedTuple):
    chunks: Sequence[Chunk]
    masked: Masked
    context: Context
    is_fragment: bool
    gap: str | None = None  # the space after it, or the lack of one, if its translation may need the other

    @property
    def size(self) -> int:
        return size_of(raw_of(self.chunks))

    def fits(self) -> bool:
        vocabulary = self.context.vocabulary
        few = len(self.masked.stand_ins) <= _MOST_STAND_INS
        return few and vocabulary.count_tokens(self.masked.text) <= min(vocabulary.max_tokens, _MOST_TOKENS)

    def protecting(self, ranges: Iterable[Protected], naming: Naming) -> "Sentence":
        return self._with(join_neighbours(protect(self.chunks, without_overlaps(ranges))), naming)

    def rewording(self, ranges: Iterable[Protected]) -> "Sentence":
        """With their replacements as ordinary text."""
        chunks = protect(self.chunks, without_overlaps(each._replace(kind=Kind.TEXT) for each in ranges))
        return self._with(chunks, self.masked.naming)

    def _with(self, chunks: Sequence[Chunk], naming: Naming) -> "Sentence":
        return self._replace(chunks=chunks, masked=mask(chunks, self.context.vocabulary, self.context.source, naming))

    def cut(self, offset: int | None = None) -> Document:
        """In two, by default at the best place near its middle."""
        cursor = Cursor(self.chunks)
        first = cursor.take(offset or best_cut(text_of(self.chunks), self.context.source))
        first, second = first + cursor.take_widthless({Kind.CLOSE}), cursor.take_rest()
        if not text_of(second):  # the cut fell within the last chunk, which cannot be divided
            last = max(index for index, chunk in enumerate(self.chunks) if chunk.text)
            first, second = list(self.chunks[:last]), list(self.chunks[last:])
            if not text_of(first):
                return raw_of(self.chunks)
        return with_gaps([part for half in (first, second) for part in as_sentences(half, self.context)])

    def around(self, fixed: Container[Kind] = TAGS | BREAKS) -> Document:
        """The words between chunks of these kinds, each run to be translated alone."""
        if not any(chunk.kind in fixed for chunk in self.chunks):
            return [self]
        document: Document = []
        for is_fixed, run in groupby(self.chunks, lambda chunk: chunk.kind in fixed):
            chunks = list(run)
            # A span must not run into the word after it, where the source had no spaces and the target has.
            is_glued = document and not is_fixed and fixed == SPANS and self.context.target.spaces_sentences
            document += [" "] * bool(is_glued and UNSPACED_LETTER.match(text_of(chunks)))
            document += raw_of(chunks) if is_fixed else as_sentences(chunks, self.context)
        return [*with_gaps(document), self.gap or ""]


def with_gaps(document: Document) -> Document:
    """Chinese and Japanese put no space between sentences. So there, each sentence takes over the gap after it."""
    places = [index for index, part in enumerate(document) if isinstance(part, Sentence)]
    for index in places[:-1]:
        sentence, following = document[index : index + 2]
        assert isinstance(sentence, Sentence)
        if sentence.gap is not None:
            continue
        if ends_unspaced(sentence.masked.text):
            if not (isinstance(following, str) and following[:1].isspace()):
                document[index] = sentence._replace(gap="")
        elif following == " " and not sentence.context.target.spaces_sentences:
            document[index : index + 2] = sentence._replace(gap=" "), ""
    return document


def as_sentences(chunks: Sequence[Chunk], context: Context, *, is_fragment: bool = True) -> Document:
    """One sentence, or several parts if it is too much for the model, or kept text if it has no words."""
    text = text_of(chunks)
    if not has_words(text):
        return raw_of(chunks)
    before, body, after = _trimmed(chunks, text, is_fragment)
    if OBJECT in text:
        body = join_neighbours(body)
    sentence = Sentence(body, mask(body, context.vocabulary, context.source), context, is_fragment)
    if len(sentence.masked.marks) > _MOST_MARKS and any(chunk.kind in TAGS for chunk in body):
        inner = sentence.around(TAGS)
    else:
        inner = [sentence] if sentence.fits() or len(text_of(body)) <= 1 else sentence.cut()
    return [*before, *inner, *after]


def _trimmed(chunks: Sequence[Chunk], text: str, is_fragment: bool) -> tuple[Document, Sequence[Chunk], Document]:
    """What comes before the words, the words, and what comes after them."""
    leading = _LEADING.match(text) if is_fragment else None
    start, end = leading.end() if leading else len(text) - len(text.lstrip()), len(text.rstrip())
    if end - start == len(text) and chunks[0].text and chunks[-1].text:
        return [], chunks, []
    cursor = Cursor(chunks)
    before = cursor.take(start) + cursor.take_widthless({Kind.TEXT, Kind.CLOSE, Kind.POINT})
    body = cursor.take(end) + cursor.take_widthless({Kind.CLOSE})
    return raw_of(before), body, raw_of(cursor.take_rest())
