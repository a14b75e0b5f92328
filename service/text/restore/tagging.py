"""Putting each tag around the words of the translation that correspond to those it held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import regex

from tolka.service.messages import WordLink
from tolka.service.text.chunks import Chunk, Kind, tag
from tolka.service.text.protect.standins import Mark
from tolka.service.text.restore.counterparts import CERTAIN, LinkedWord, link_translation, overlap
from tolka.service.text.split.sentences import Sentence
from tolka.service.text.words import SPACED_NUMBER, WORD, Range, is_in_word

_LONGEST_FALSE_FRIEND = 4  # "also", "will" and "war" are German words too
_NUMBER = regex.compile(SPACED_NUMBER)


class NeedsAlignmentError(Exception):
    """Some place is not plain without the links between words, which cost most of a translation."""


class NoPlaceError(Exception):
    """The tags cannot be laid over this translation."""


@dataclass(slots=True)
class _Element:
    opening: Chunk | None  # None: it opened before this stretch, so it must reach the start
    closing: Chunk | None
    source: Range
    children: list["_Element"] = field(default_factory=list)
    target: Range | None = None


class Tagger:
    def __init__(self, sentence: Sentence, translation: str, links: Sequence[WordLink] | None) -> None:
        self._masked, self._context, self._links = sentence.masked, sentence.context, links
        self._source, self._target = sentence.masked.text, translation
        self._words: list[LinkedWord] | None = None

    def place(self, tags: Sequence[Mark], source: Range, target: Range) -> list[Mark]:
        """The tags of a stretch of the source, with offsets into a stretch of the translation, in order."""
        root = _Element(None, None, source, _nest(tags, source), target)
        self._place_children(root, target)
        return list(_marks_of(root))

    def counterpart(self, source: Range) -> Range:
        """Where a tag around this part of the sentence would go."""
        tags = [Mark(source[0], tag(Kind.OPEN, "")), Mark(source[1], tag(Kind.CLOSE, ""))]
        opening, closing = self.place(tags, (0, len(self._source)), (0, len(self._target)))
        return opening.offset, closing.offset

    def _place_children(self, parent: _Element, bounds: Range) -> None:
        holders = [child for child in parent.children if self._source[slice(*child.source)].strip()]
        taken: list[Range] = []

        def settle(child: _Element, found: Range | None) -> None:
            if found is not None:
                found = (found[0] if child.opening else bounds[0], found[1] if child.closing else bounds[1])
                if not any(overlap(found, other) for other in taken):
                    child.target = found
                    taken.append(found)

        for child in holders:
            settle(child, self._as_whole(child, parent, bounds) or self._as_copied(child, parent, bounds))
        for search in (self._by_own_words, self._by_nearest_word):
            for child in holders:
                if child.target is None:
                    words = self._linked_words(bounds)
                    found = search(child, words, taken)
                    settle(child, found and self._with_punctuation(child, found, bounds, taken))
        if any(child.target is None for child in holders):
            raise NoPlaceError
        for child in parent.children:
            child.target = child.target or self._as_point(child, parent, bounds, taken)
            self._place_children(child, child.target)
        parent.children.sort(key=lambda child: (child.opening is not None, child.closing is None, child.target))

    def _as_whole(self, child: _Element, parent: _Element, bounds: Range) -> Range | None:
        """A tag around all the words of its parent stays around them all."""
        before = self._source[parent.source[0] : child.source[0]].strip()
        after = self._source[child.source[1] : parent.source[1]].strip()
        if WORD.search(before) or WORD.search(after):
            return None
        words = _words_extent(self._target, bounds) or bounds
        return words[0] if before else bounds[0], words[1] if after else bounds[1]

    def _as_copied(self, child: _Element, parent: _Element, bounds: Range) -> Range | None:
        """Names, numbers and stand-ins are found again by their spelling."""
        start, end = _words_extent(self._source, child.source) or _trim(self._source, child.source)
        left, right = start, end  # widened to whole words, for the likes of H<sub>2</sub>O
        while left > parent.source[0] and _is_mid_word(self._source, left):
            left -= 1
        while right < parent.source[1] and _is_mid_word(self._source, right):
            right += 1
        text = self._source[left:right]
        if text.isalpha() and text.islower() and len(text) <= _LONGEST_FALSE_FRIEND:
            return None
        copies = _occurrences(text, self._target, bounds)
        if not copies:
            return None
        originals = _occurrences(text, self._source, parent.source)
        if len(copies) == len(originals) and left in originals:
            copy = copies[originals.index(left)]
        elif len(copies) >= len(originals):
            copy = min(copies, key=lambda offset: abs(offset - _scale(left, parent.source, bounds)))
        else:
            return None
        return self._with_punctuation(child, (copy + start - left, copy + end - left), bounds, [])

    def _linked_words(self, bounds: Range) -> list[LinkedWord]:
        if self._links is None:
            raise NeedsAlignmentError
        if self._words is None:
            self._words = link_translation(self._masked, self._target, self._links)
        start, end = bounds
        inside = (each for each in self._words if overlap(each.word, bounds))
        return [each._replace(word=(max(start, each.word[0]), min(end, each.word[1]))) for each in inside]

    def _by_own_words(self, child: _Element, words: list[LinkedWord], taken: list[Range]) -> Range | None:
        """The run of words that holds the most of the tag's own and the fewest of others."""
        best, best_score = None, 0.0
        start, score = 0, 0.0
        for word, counterpart, weight in words:
            if score <= 0:
                start, score = word[0], 0.0
            if any(overlap((start, word[1]), other) for other in taken):
                score = 0.0
                continue
            score += weight if counterpart and overlap(counterpart, child.source) else -weight
            if score > best_score:
                best, best_score = (start, word[1]), score
        return best and self._without_article(child, _with_whole_numbers(self._target, best, words))

    def _without_article(self, child: _Element, found: Range) -> Range:
        """An article looks at its noun, whose gender it takes, and would follow it into a tag that it stood outside."""
        before = WORD.findall(self._source, 0, child.source[0])[-1:]
        first, *others = WORD.finditer(self._target, *found)
        is_own = first[0] in WORD.findall(self._source, *child.source)  # as in "Las Vegas"
        stood_outside = before and before[0].lower() in self._context.source.articles
        if stood_outside and others and not is_own and first[0].lower() in self._context.target.articles:
            return others[0].start(), found[1]
        return found

    def _by_nearest_word(self, child: _Element, words: list[LinkedWord], taken: list[Range]) -> Range | None:
        """For words with no counterpart of their own, as when two became one compound."""
        if _words_extent(self._source, child.source) is None:
            return None  # a symbol that the model dropped
        start, end = child.source
        expected = _scale(start, (0, len(self._source)), (0, len(self._target)))
        choices = [
            (max(counterpart[0] - end, start - counterpart[1]) if counterpart else len(self._source), word)
            for word, counterpart, weight in words
            if weight < CERTAIN and not any(overlap(word, other) for other in taken)
        ]
        return min(choices, key=lambda choice: (choice[0], abs(choice[1][0] - expected)))[1] if choices else None

    def _with_punctuation(self, child: _Element, found: Range, bounds: Range, taken: list[Range]) -> Range:
        """Take in as much punctuation at each end as the tag held."""
        held = _trim(self._source, child.source)
        words = _words_extent(self._source, held) or held
        start, end = found
        lowest = max([bounds[0], start - (words[0] - held[0])] + [other[1] for other in taken if other[1] <= start])
        highest = min([bounds[1], end + (held[1] - words[1])] + [other[0] for other in taken if other[0] >= end])
        while start > lowest and not self._target[start - 1].isalnum():
            start -= 1
        while end < highest and not self._target[end].isalnum():
            end += 1
        return _trim(self._target, (start, end))

    def _as_point(self, child: _Element, parent: _Element, bounds: Range, taken: list[Range]) -> Range:
        if child.opening is None or child.closing is None:
            offset = bounds[child.closing is None]
        else:
            expected = _scale(child.source[0], parent.source, bounds)
            edge = 1 if self._source[child.source[0] - 1 : child.source[0]].strip() else 0  # it followed a word
            offsets = [*bounds, *(word.span()[edge] for word in WORD.finditer(self._target, *bounds))]
            free = (offset for offset in offsets if not any(start < offset < end for start, end in taken))
            offset = min(free, key=lambda offset: abs(offset - expected))
        return offset, offset


def _nest(tags: Sequence[Mark], source: Range) -> list[_Element]:
    top: list[_Element] = []
    unclosed: list[_Element] = []
    for offset, chunk in tags:
        offset = min(max(offset, source[0]), source[1])
        siblings = unclosed[-1].children if unclosed else top
        if chunk.kind is Kind.POINT:
            siblings.append(_Element(chunk, chunk._replace(raw=""), (offset, offset)))
        elif chunk.kind is Kind.OPEN:
            unclosed.append(_Element(chunk, None, (offset, source[1])))
            siblings.append(unclosed[-1])
        elif not unclosed:
            top = [_Element(None, chunk, (source[0], offset), top)]
        else:
            element = unclosed.pop()
            if element.opening is None or element.opening.name != chunk.name:
                raise NoPlaceError
            element.closing, element.source = chunk, (element.source[0], offset)
    return top


def _marks_of(element: _Element) -> Iterator[Mark]:
    start, end = element.target or (0, 0)
    if element.opening:
        yield Mark(start, element.opening)
    for child in element.children:
        yield from _marks_of(child)
    if element.closing:
        yield Mark(end, element.closing)


def _with_whole_numbers(text: str, found: Range, words: list[LinkedWord]) -> Range:
    """`4 200` and `4,5` are two words each, but no tag may part them."""
    start, end = found
    for number in _NUMBER.finditer(text, words[0].word[0], words[-1].word[1]):
        if overlap(number.span(), found):
            start, end = min(start, number.start()), max(end, number.end())
    return start, end


def _occurrences(text: str, within: str, bounds: Range) -> list[int]:
    """Where the text stands as whole words, or with the `s` of a genitive."""
    found = []
    start = within.find(text, *bounds)
    while start >= 0:
        end = start + len(text)
        genitive = within.startswith("s", end) and not text.islower()
        if not _is_mid_word(within, start) and not _is_mid_word(within, end + genitive):
            found.append(start)
        start = within.find(text, end, bounds[1])
    return found


def _is_mid_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and is_in_word(text[offset - 1]) and is_in_word(text[offset])


def _words_extent(text: str, bounds: Range) -> Range | None:
    words = [word.span() for word in WORD.finditer(text, *bounds)]
    return (words[0][0], words[-1][1]) if words else None


def _trim(text: str, bounds: Range) -> Range:
    part = text[slice(*bounds)]
    return bounds[1] - len(part.lstrip()), bounds[0] + len(part.rstrip())


def _scale(offset: int, source: Range, target: Range) -> float:
    return target[0] + (offset - source[0]) * (target[1] - target[0]) / max(1, source[1] - source[0])
