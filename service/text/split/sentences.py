"""Translating one sentence. The model's answer is checked, and each failure has a smaller step to fall back on."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import regex

from tolka.service.text.checks import signs as guards
from tolka.service.text.checks.names import find_tagged_names
from tolka.service.text.chunks import BREAKS, OBJECT, SPANS, TAGS, Cursor, Kind, Piece, raw_of, text_of
from tolka.service.text.document import Document, Model, Rendered, Vocabulary
from tolka.service.text.groups import render, size_of
from tolka.service.text.headlines import after_possible_headline
from tolka.service.text.missing_letters import fill_missing_letters
from tolka.service.text.protect import capitals
from tolka.service.text.protect.spans import Range, join_neighbours, protect, without_overlaps
from tolka.service.text.protect.standins import OTHER_NAMES, Masked, mask
from tolka.service.text.quantities import misread_quantities
from tolka.service.text.restore.restoring import Escape, restore, spelling_as_in
from tolka.service.text.restore.tagging import NoPlaceError
from tolka.service.text.restore.tidying import QUOTES, on_one_line, tidy_edges
from tolka.service.text.split.boundaries import best_cut, clause_start
from tolka.service.text.words import has_words

# Past these, models begin to drop clauses and confuse stand-ins, whatever length they accept.
_MOST_TOKENS = 100
_MOST_STAND_INS = 8
_SHORTEST_TO_HALVE = 40  # characters
_MOST_MARKS = 150  # bounds the work of placing tags

_LEADING = regex.compile(r"[\s,;:.!?)\]]*")


class Context(NamedTuple):
    """What a sentence knows of its document."""

    source_language: str
    target_language: str
    escape: Escape


@dataclass(frozen=True, slots=True)
class Sentence:
    pieces: Sequence[Piece]
    masked: Masked
    context: Context
    is_fragment: bool

    @property
    def size(self) -> int:
        return size_of(raw_of(self.pieces))

    async def translate(self, model: Model) -> Rendered:
        source = self.masked.text
        translation = await self._ask(model, source)
        if self._is_untranslated(translation) and source[0].islower():
            capitalised = capitals.upper(source, [(0, 1)])
            if (second := await self._ask(model, capitalised)) not in (None, capitalised):
                translation = second
        if source[0] in QUOTES and (translation == source or self._is_untranslated(translation)):
            # Models have learned to leave some quotations as they are.
            return await render(_split_at(self.pieces, 1, model, self.context), model)
        if translation is None or self._is_untranslated(translation):
            if len(source) >= _SHORTEST_TO_HALVE or ((translation or self.is_fragment) and clause_start(source)):
                return await self._in_halves(model)
            kept = await render(raw_of(self.pieces), model)
            return Rendered(kept.text, (guards.SOURCE_KEPT, *kept.warnings))
        lost = guards.lost_numbers(source, translation)
        if lost or misread_quantities(source, translation) or not self.masked.survives_in(translation):
            return await self._recover(model, self._amounts_to_protect(lost, translation))
        if self.masked.marks and (names := await self._lost_names(model, translation)):
            return await self._recover(model, names)
        whole = await self._finish(model, translation)
        return await self._longer_in_halves(model, translation, whole) or whole

    def _is_untranslated(self, translation: str | None) -> bool:
        return (
            translation is not None
            and self.context.source_language == "en" != self.context.target_language
            and guards.is_still_english(self.masked.text, translation)
        )

    async def _in_halves(self, model: Model) -> Rendered:
        text = text_of(self.pieces)
        if self.context.source_language == "en" and (cut := after_possible_headline(text)):
            return await render(_split_at(self.pieces, cut, model, self.context, is_fragment=self.is_fragment), model)
        return await render(_split_at(self.pieces, best_cut(text), model, self.context), model)

    def _amounts_to_protect(self, lost_numbers: set[str], translation: str) -> list[Range]:
        text = text_of(self.pieces)
        found = misread_quantities(text, translation) + guards.find_numbers(text, lost_numbers)
        return without_overlaps(Range(*each) for each in found)

    async def _lost_names(self, model: Model, translation: str) -> list[Range]:
        """Tagged names that are gone, although the model, shown them alone, has no other word for them."""
        text = text_of(self.pieces)
        return [
            Range(start, end)
            for start, end in find_tagged_names(self.pieces, text, model)
            if (name := text[start:end]) not in translation
            and name != text
            and (await model.translate(name)).text.strip(" .") == name
        ]

    async def _longer_in_halves(self, model: Model, translation: str, whole: Rendered) -> Rendered | None:
        """For a translation that seems to have dropped a clause."""
        source, languages = self.masked.text, (self.context.source_language, self.context.target_language)
        if len(source) < _SHORTEST_TO_HALVE or not guards.has_lost_a_clause(source, translation, languages):
            return None
        halves = await self._in_halves(model)
        enough = len(halves.text) > len(whole.text) and not guards.is_too_short(source, halves.text)
        return halves if enough and not halves.warnings else None

    async def _ask(self, model: Model, source: str) -> str | None:
        """The model's translation on one line, or None if it runs away or invents, also on a second try."""
        usable, doubted, language = None, False, self.context.target_language
        for another_way in (False, True):
            output = await model.translate(source, another_way=another_way)
            if output.doubtful and (self.is_fragment or (len(source) >= _SHORTEST_TO_HALVE and clause_start(source))):
                break  # a wider search is costly, and helps clauses less than parting them does
            doubted = output.doubtful or (doubted and output.text == source)  # a copy is a wider search's easy way out
            if not doubted and not guards.has_run_away(source, output):
                usable = on_one_line(fill_missing_letters(output.text, language))
                if not guards.is_too_long(source, usable):
                    break
        return usable and tidy_edges(source, usable, language, is_fragment=self.is_fragment)

    async def _recover(self, model: Model, lost: Sequence[Range]) -> Rendered:
        """Try other stand-ins, now for lost amounts or names too; then clause by clause; then around the spans."""
        pieces = join_neighbours(protect(self.pieces, lost))
        retry = replace(self, pieces=pieces, masked=mask(pieces, model, OTHER_NAMES))
        source = retry.masked.text
        if _fits(retry.masked, model):
            translation = await self._ask(model, source)
            if (
                translation is not None
                and retry.masked.survives_in(translation)
                and not guards.lost_numbers(source, translation)
                and not misread_quantities(self.masked.text, translation)
                and not guards.is_too_short(source, translation)
            ):
                return await retry._finish(model, translation)
        return await render(self._by_clauses(model) or retry._around(SPANS, model) or raw_of(self.pieces), model)

    async def _finish(self, model: Model, translation: str) -> Rendered:
        source = self.masked.text
        if translation == source:
            return await render(raw_of(self.pieces), model)
        try:
            document = await restore(self.masked, translation, model, spelling_as_in(self.pieces, self.context.escape))
        except NoPlaceError:
            document = self.with_markup_in_place(model)
        rendered = await render(document, model)
        if guards.is_too_short(source, translation) or guards.is_too_long(source, translation):
            return Rendered(rendered.text, (guards.UNUSUAL_LENGTH, *rendered.warnings))
        return rendered

    def with_markup_in_place(self, vocabulary: Vocabulary) -> Document:
        """The words between tags and breaks, each run to be translated alone."""
        return self._around(TAGS | BREAKS, vocabulary) or [self]

    def _around(self, fixed: Container[Kind], vocabulary: Vocabulary) -> Document | None:
        if not any(piece.kind in fixed for piece in self.pieces):
            return None
        return _split_around(self.pieces, fixed, vocabulary, self.context)

    def _by_clauses(self, vocabulary: Vocabulary) -> Document | None:
        """A long sentence is halved even with no clauses: a cut at a span may leave words that cannot stand alone."""
        text = text_of(self.pieces)
        cut = best_cut(text) if len(text) >= 2 * _SHORTEST_TO_HALVE else clause_start(text)
        return None if cut is None else _split_at(self.pieces, cut, vocabulary, self.context)


def as_sentences(pieces: Sequence[Piece], vocabulary: Vocabulary, context: Context, *, is_fragment: bool) -> Document:
    """One sentence, or several parts if it is too much for the model, or kept text if it has no words."""
    text = text_of(pieces)
    if not has_words(text):
        return raw_of(pieces)
    leading = _LEADING.match(text) if is_fragment else None
    cursor = Cursor(pieces)
    before = cursor.take(leading.end() if leading else len(text) - len(text.lstrip()))
    before += cursor.take_widthless({Kind.TEXT, Kind.CLOSE, Kind.POINT})
    body = cursor.take(len(text.rstrip())) + cursor.take_widthless({Kind.CLOSE})
    if OBJECT in text:
        body = join_neighbours(body)
    masked = mask(body, vocabulary)
    inner: Document
    if len(masked.marks) > _MOST_MARKS and any(piece.kind in TAGS for piece in body):
        inner = _split_around(body, TAGS, vocabulary, context)
    elif len(body_text := text_of(body)) > 1 and not _fits(masked, vocabulary):
        inner = _split_at(body, best_cut(body_text), vocabulary, context)
    else:
        inner = [Sentence(body, masked, context, is_fragment)]
    return [*raw_of(before), *inner, *raw_of(cursor.take_rest())]


def _fits(masked: Masked, vocabulary: Vocabulary) -> bool:
    if len(masked.stand_ins) > _MOST_STAND_INS:
        return False
    return vocabulary.count_tokens(masked.text) <= min(vocabulary.max_tokens, _MOST_TOKENS)


def _split_at(
    pieces: Sequence[Piece], cut: int, vocabulary: Vocabulary, context: Context, *, is_fragment: bool = True
) -> Document:
    cursor = Cursor(pieces)
    first, second = cursor.take(cut) + cursor.take_widthless({Kind.CLOSE}), cursor.take_rest()
    if not text_of(second):  # the cut fell within the last piece, which cannot be divided
        last = max(index for index, piece in enumerate(pieces) if piece.text)
        first, second = list(pieces[:last]), list(pieces[last:])
        if not text_of(first):
            return raw_of(pieces)
    return [
        part for half in (first, second) for part in as_sentences(half, vocabulary, context, is_fragment=is_fragment)
    ]


def _split_around(
    pieces: Sequence[Piece], fixed: Container[Kind], vocabulary: Vocabulary, context: Context
) -> Document:
    document: Document = []
    for is_fixed, run in groupby(pieces, lambda piece: piece.kind in fixed):
        part = list(run)
        document += raw_of(part) if is_fixed else as_sentences(part, vocabulary, context, is_fragment=True)
    return document
