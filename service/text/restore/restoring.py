"""From the model's output back to the document: spans, tags and breaks are put in, and the rest is escaped."""

from collections.abc import Sequence
from contextlib import suppress

import regex

from tolka.service.messages import WordLink
from tolka.service.text.chunks import TAGS, Chunk, Kind
from tolka.service.text.document import Document, Segment
from tolka.service.text.protect import capitals
from tolka.service.text.protect.standins import Mark, Masked
from tolka.service.text.restore.tagging import NoPlaceError, Tagger
from tolka.service.text.restore.wrapping import place_spaces
from tolka.service.text.split.sentences import Sentence
from tolka.service.text.units import Escape
from tolka.service.text.words import Range

_Edit = tuple[int, int, str | Segment]


def restore(sentence: Sentence, translation: str, links: Sequence[WordLink] | None) -> Document:
    """Raises `NeedsAlignmentError` if it must have `links`, and `NoPlaceError` if the markup does not fit."""
    masked, escape = sentence.masked, _spelling_as_in(sentence.chunks, sentence.context.escape)
    if not (masked.stand_ins or masked.marks or masked.shouted or masked.upper_case):
        return [escape(translation)]
    edits: list[_Edit] = []
    added_spaces: set[int] = set()
    for match in masked.stand_ins_in(translation):
        stand_in = masked.stand_ins[match[0]]
        start, end = match.span()
        edits.append((start, end, stand_in.chunk.raw))
        if stand_in.joins_previous and translation[start - 1 : start] == " ":
            added_spaces.add(start - 1)
        if stand_in.joins_next and translation[end : end + 1] == " ":
            added_spaces.add(end)
    edits += [(offset, offset + 1, "") for offset in added_spaces]

    tagger = Tagger(sentence, translation, links)
    if masked.marks:
        gaps = place_spaces(masked, translation, added_spaces)
        if gaps is None:
            raise NoPlaceError
        edits += _place_markup(masked, translation, gaps, tagger)
    for start, end in masked.shouted:
        with suppress(NoPlaceError):
            translation = capitals.upper(translation, [tagger.counterpart((start, end))], sentence.context.target)

    document: Document = []
    done = 0
    for start, end, raw in [*sorted(edits, key=lambda edit: edit[:2]), (len(translation), len(translation), "")]:
        if start < done:
            raise NoPlaceError
        text = translation[done:start]
        if isinstance(raw, str) and raw.startswith(("..", "…")) and translation[start:end] == " ":
            text = text.removesuffix(",")  # the dots at a subtitle's break take its place
        if text:
            document.append(escape(sentence.context.target.upper(text) if masked.upper_case else text))
        document.append(raw)
        done = end
    return document


def _place_markup(masked: Masked, translation: str, gaps: dict[Range, Mark], tagger: Tagger) -> list[_Edit]:
    """Tags are placed cue by cue. A sentence that spans no cues is one stretch."""
    cue_gaps = iter(sorted(gap for gap, mark in gaps.items() if mark.chunk.kind is Kind.CUE))
    edits: list[_Edit] = [(*gap, mark.chunk.raw) for gap, mark in gaps.items() if mark.chunk.kind is not Kind.CUE]
    tags: list[Mark] = []
    source_start = target_start = 0

    def place_tags(source_end: int, target_end: int) -> list[_Edit]:
        placed = tagger.place(tags, (source_start, source_end), (target_start, target_end))
        return [(offset, offset, chunk.raw) for offset, chunk in placed]

    for mark in masked.marks:
        if mark.chunk.kind in TAGS:
            tags.append(mark)
        elif mark.chunk.kind is Kind.CUE:
            gap = next(cue_gaps)
            edits += [*place_tags(mark.offset, gap[0]), (*gap, mark.chunk.raw)]
            tags, source_start, target_start = [], mark.offset + 1, gap[1]
    return edits + place_tags(len(masked.text), len(translation))


def _spelling_as_in(chunks: Sequence[Chunk], escape: Escape) -> Escape:
    """An escape that also writes punctuation as the source did: `&mdash;` for a dash, `…` for three stops."""
    seen: dict[str, set[str | Segment]] = {}
    for chunk in chunks:
        if chunk.kind is Kind.TEXT and chunk.text and chunk.text != chunk.raw and not chunk.text.isalpha():
            seen.setdefault(chunk.text, set()).add(chunk.raw)
    if not seen:
        return escape
    as_written = "".join(chunk.text for chunk in chunks if chunk.text == chunk.raw)
    spellings = {
        text: str(next(iter(raws)))
        for text, raws in seen.items()
        if len(raws) == 1 and text not in as_written and not text.isalnum() and not text.isspace()
    }
    if not spellings:
        return escape
    pattern = regex.compile(f"({'|'.join(map(regex.escape, sorted(spellings)))})")
    return lambda text: "".join(spellings.get(part) or escape(part) for part in pattern.split(text))
