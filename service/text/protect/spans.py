"""Turning what must not be translated into protected spans."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, starmap
from typing import NamedTuple

import regex

from tolka.service.messages import UNKNOWN
from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import BREAKS, OBJECT, SPANS, TAGS, Chunk, Cursor, Kind, literal, raw_of, span, text_of
from tolka.service.text.document import Vocabulary, as_one
from tolka.service.text.protect.capitals import is_shouted
from tolka.service.text.protect.glossary import Glossary
from tolka.service.text.protect.patterns import find_protected
from tolka.service.text.rules import LanguageRules
from tolka.service.text.units import Escape
from tolka.service.text.values.conventions import Conventions
from tolka.service.text.words import IN_WORD

_WORD_OR_CHARACTER = regex.compile(rf"{IN_WORD}[{IN_WORD}\u200c\u200d]*|\S\p{{M}}*", regex.V1)
_DECORATION = regex.compile(r"[\p{So}\p{Cc}\p{Co}•‣›→⇒]")
_NEVER_SPELLED = frozenset([*map(chr, range(32)), OBJECT, UNKNOWN])


class Protected(NamedTuple):
    start: int
    end: int
    kind: Kind = Kind.SPAN
    replacement: str | None = None  # None: it comes back as written


def find_spans(
    chunks: Sequence[Chunk], vocabulary: Vocabulary, glossary: Glossary, escape: Escape, conventions: Conventions
) -> list[Protected]:
    """What to protect. Glossary terms are listed first, so that they win a tie."""
    text, budget = text_of(chunks), current_budget()
    budget.fit(len(chunks))
    terms = (_as_term(start, end, escape(translation)) for start, end, translation in glossary.find(text))
    patterns = starmap(Protected, find_protected(text, conventions.decimal_sign))
    found: list[Protected] = []
    for each in chain(terms, patterns, _find_unspellable(chunks, text, vocabulary, conventions.rules)):
        found.append(each)
        budget.fit(len(chunks) + 2 * len(found))
    return found and without_overlaps(found)


def _as_term(start: int, end: int, written: str) -> Protected:
    current_budget().grow(max(0, len(written) - (end - start)))
    return Protected(start, end, replacement=written)


def without_overlaps(found: Iterable[Protected]) -> list[Protected]:
    """In order. Of two that overlap, the one that starts first wins, then the longer."""
    ranges: list[Protected] = []
    for candidate in sorted(found, key=lambda item: (item.start, -item.end)):
        if not ranges or candidate.start >= ranges[-1].end:
            ranges.append(candidate)
        elif candidate.end > ranges[-1].end and candidate.replacement is None:
            ranges.append(candidate._replace(start=ranges[-1].end))
    return ranges


def _find_unspellable(
    chunks: Sequence[Chunk], text: str, vocabulary: Vocabulary, rules: LanguageRules
) -> Iterator[Protected]:
    characters = set("".join([chunk.text for chunk in chunks if chunk.kind is Kind.TEXT])) - {" "}
    unspellable = (characters & _NEVER_SPELLED).union(filterfalse(vocabulary.can_spell, characters))
    if not unspellable:
        return
    # An upper-case sentence reaches the model in lower case, where more may be spellable.
    if is_shouted(text):
        unspellable = {c for c in unspellable if c == rules.lower(c) or not vocabulary.can_spell(rules.lower(c))}
    for match in _WORD_OR_CHARACTER.finditer(text):
        if not unspellable.isdisjoint(match[0]):
            yield Protected(*match.span(), Kind.ORNAMENT if _DECORATION.match(match[0]) else Kind.SPAN)


def protect(chunks: Sequence[Chunk], ranges: Iterable[Protected]) -> list[Chunk]:
    cursor = Cursor(chunks)
    result: list[Chunk] = []
    for start, end, kind, replacement in ranges:
        result += cursor.take(start)
        result += cursor.take_widthless(TAGS)
        inside = cursor.take(end)
        if replacement is not None:
            result += _replace(inside, literal(replacement) if kind is Kind.TEXT else span(replacement))
        elif len(inside) == 1:
            result.append(span(inside[0].raw, kind))
        else:
            _absorb_tags(result, inside, cursor, kind)
    return result + cursor.take_rest()


def _replace(inside: list[Chunk], replacement: Chunk) -> list[Chunk]:
    markup = [chunk for chunk in inside if chunk.kind in TAGS or chunk.kind in BREAKS]
    opened = next((index for index, chunk in enumerate(markup) if chunk.kind is not Kind.OPEN), len(markup))
    return [*markup[:opened], replacement, *markup[opened:]]


def _absorb_tags(result: list[Chunk], inside: list[Chunk], cursor: Cursor, kind: Kind) -> None:
    """Add one span for the likes of `#<b>tag</b>`, or several where the tags would not pair up within it."""
    depth = lowest = 0
    for chunk in inside:
        depth += (chunk.kind is Kind.OPEN) - (chunk.kind is Kind.CLOSE)
        lowest = min(lowest, depth)
    first = max(0, len(result) + lowest)
    after = cursor.take_widthless({Kind.CLOSE}, most=depth - lowest)
    if len(after) == depth - lowest and sum(chunk.kind is Kind.OPEN for chunk in result[first:]) == -lowest:
        result[first:] = [span(as_one(raw_of(result[first:] + inside + after)), kind)]
    else:
        result += [chunk if chunk.kind in TAGS else span(chunk.raw, Kind.ORDERED_SPAN) for chunk in inside] + after


def join_neighbours(chunks: Sequence[Chunk]) -> list[Chunk]:
    """One span for each run of spans with at most a space between: the fewer stand-ins, the fewer to lose."""
    joined: list[Chunk] = []
    first = 0
    while first < len(chunks):
        last = first
        while chunks[last].kind in SPANS:
            following = last + 1 + (last + 1 < len(chunks) and chunks[last + 1].text == " ")
            if following >= len(chunks) or chunks[following].kind not in SPANS:
                break
            last = following
        if last == first:
            joined.append(chunks[first])
        else:
            run = chunks[first : last + 1]
            ordered = any(chunk.kind is Kind.ORDERED_SPAN for chunk in run)
            joined.append(span(as_one(raw_of(run)), Kind.ORDERED_SPAN if ordered else Kind.SPAN))
        first = last + 1
    return joined
