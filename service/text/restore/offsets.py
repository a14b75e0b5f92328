"""Carries links between words from a sentence as the model saw it to the text as its reader has it."""

import html
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence

import regex

from tolka.service.messages import WordLink
from tolka.service.text.chunks import OBJECT, SPANS, Chunk, Kind
from tolka.service.text.document import Deferred, Group, Rerouted, Segment
from tolka.service.text.restore.counterparts import link_translation
from tolka.service.text.split.sentences import Sentence
from tolka.service.text.words import WORD, Range

Move = Callable[[Range], Range | None]

_TOKEN = regex.compile(rf"{WORD.pattern}|{OBJECT}\x01*", regex.V1)
_ENTITY = regex.compile(r"&#?\w{1,31};")
_FURTHEST = 48  # tokens, in which two texts must agree again


def source_of(part: str | Segment) -> str:
    """But for what a reader has already rewritten, such as a glossary's terms."""
    if isinstance(part, Sentence):
        return "".join(source_of(chunk.raw) for chunk in part.chunks) + (part.gap or "")
    if isinstance(part, Group | Rerouted):
        return "".join(map(source_of, part.parts))
    return part.text if isinstance(part, Deferred) else str(part)


def in_place(
    sentence: Sentence, translation: str, links: Sequence[WordLink], written: Iterable[tuple[str | Segment, str]]
) -> tuple[WordLink, ...]:
    """From the masked sentence and its `translation` to its source and the `written` parts, with their texts."""
    masked, markup = (
        sentence.masked,
        {each.raw: each for each in sentence.chunks if each.kind is not Kind.TEXT and isinstance(each.raw, str)},
    )
    nested = {id(each.raw): each for each in sentence.chunks if not isinstance(each.raw, str)}

    def without_names(text: str) -> str:
        return masked.naming.pattern.sub(lambda name: _span(name[0]) if name[0] in masked.stand_ins else name[0], text)

    source = "".join(_seen(chunk, source_of(chunk.raw)) for chunk in sentence.chunks)
    target = "".join(
        _seen(markup.get(part) if isinstance(part, str) else nested.get(id(part)), text) for part, text in written
    )
    words = link_translation(masked, translation, links)
    found = (
        WordLink(*each.counterpart, *each.word)
        for each in words
        if each.counterpart and WORD.search(masked.text, *each.counterpart)
    )
    return moved(found, mover(without_names(masked.text), source), mover(without_names(translation), target))


def moved(links: Iterable[WordLink], source: Move, target: Move) -> tuple[WordLink, ...]:
    places = (
        (source((each.source_start, each.source_end)), target((each.target_start, each.target_end))) for each in links
    )
    return tuple(WordLink(*read, *written) for read, written in places if read and written)


def shifted(links: Iterable[WordLink], source: int, target: int) -> list[WordLink]:
    return [
        WordLink(
            each.source_start + source, each.source_end + source, each.target_start + target, each.target_end + target
        )
        for each in links
    ]


def chained(first: Sequence[WordLink], second: Iterable[WordLink]) -> tuple[WordLink, ...]:
    """Through the text that one hop wrote and the next read."""
    sources = {link.target_start: link for link in first}
    return tuple(
        WordLink(source.source_start, source.source_end, link.target_start, link.target_end)
        for link in second
        if (source := sources.get(link.source_start))
    )


def stay(place: Range) -> Range:
    return place


def mover(old: str, new: str) -> Move:
    """For two texts with nearly the same words. Where one has others in a word's place, it moves to those."""
    if old == new:
        return stay
    before, after = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    places: list[Range | None] = []
    keys, others = ([each[0].rstrip("\x01").upper().casefold() for each in tokens] for tokens in (before, after))
    at = 0
    while len(places) < len(keys):
        left_out, added = _next_agreement(keys, len(places), others, at)
        places += [(after[at].start(), after[at + added - 1].end()) if added else None] * left_out
        if (at := at + added) < len(after) and len(places) < len(keys):
            places.append(after[at].span())
            at += 1
    starts, ends = [each.start() for each in before], [each.end() for each in before]

    def move(place: Range) -> Range | None:
        found = list(filter(None, places[bisect_right(ends, place[0]) : bisect_left(starts, place[1])]))
        return (found[0][0], found[-1][1]) if found else None

    return move


def _next_agreement(one: list[str], start: int, other: list[str], other_start: int) -> tuple[int, int]:
    """How many tokens of each come before it. Past a difference, one equal token may be chance."""
    if one[start : start + 1] == other[other_start : other_start + 1]:
        return 0, 0
    for agreeing in (2, 1):
        for skipped in range(1, _FURTHEST):
            for own in range(min(skipped, len(one) - start) + 1):
                at, other_at = start + own, other_start + skipped - own
                if other_at <= len(other) and one[at : at + agreeing] == other[other_at : other_at + agreeing]:
                    return own, skipped - own
    return len(one) - start, 0  # no links are better than wrong ones


def _seen(chunk: Chunk | None, text: str) -> str:
    """As long as `text`, with no words in markup."""
    if chunk is None or chunk.kind is Kind.TEXT:
        return _ENTITY.sub(_as_read, text)
    return _span(text) if chunk.kind in SPANS else " " * len(text)


def _as_read(entity: regex.Match[str]) -> str:
    character = html.unescape(entity[0])[0]
    return (character if character.isalpha() else " ") * len(entity[0])


def _span(text: str) -> str:
    return OBJECT.ljust(len(text), "\x01")[: len(text)]
