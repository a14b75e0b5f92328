"""A sentence as the model sees it: without markup, and with a short name in the place of each protected span."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import regex

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import SPACES, SPANS, Chunk, Kind, text_of
from tolka.service.text.document import Vocabulary
from tolka.service.text.protect import capitals
from tolka.service.text.rules import LanguageRules
from tolka.service.text.words import Range, is_in_word


class Naming(NamedTuple):
    template: str
    first: int
    pattern: regex.Pattern[str]


# Both read like product codes, which translation models have learned to copy. The second is for a retry.
USUAL_NAMES = Naming("X{}X", 1, regex.compile(r"X\d+X"))
OTHER_NAMES = Naming("Z{}", 71, regex.compile(r"Z\d+"))


_DIGIT, _HANGUL = regex.compile(r"\d"), regex.compile(r"\p{Hangul}")
_SENTENCE_BYTES, _CHUNK_BYTES = 350, 150  # what each keeps in memory


class StandIn(NamedTuple):
    chunk: Chunk
    # Whether it touched a word, as in `[X0X]here`. The model is shown a space there, which must go again.
    joins_previous: bool
    joins_next: bool


_NO_STAND_INS: Mapping[str, StandIn] = {}


class Mark(NamedTuple):
    offset: int
    chunk: Chunk


class Masked(NamedTuple):
    text: str
    stand_ins: Mapping[str, StandIn]
    marks: Sequence[Mark]  # the tags and unusual spaces that were taken out
    naming: Naming
    upper_case: bool  # the whole of it was
    shouted: list[Range]  # these parts of it were

    def stand_ins_in(self, text: str) -> list[regex.Match[str]]:
        if not self.stand_ins:
            return []
        return [match for match in self.naming.pattern.finditer(text) if match[0] in self.stand_ins]

    def survives_in(self, translation: str) -> bool:
        """Whether each stand-in came back once, none was made up, and those with a fixed order kept it."""
        if not self.stand_ins:
            return True
        found = self.naming.pattern.findall(translation)
        ordered = [name for name, stand_in in self.stand_ins.items() if stand_in.chunk.kind is Kind.ORDERED_SPAN]
        complete = sorted(found) == sorted(self.naming.pattern.findall(self.text))
        return complete and [name for name in found if name in ordered] == ordered


def _touches(neighbour: str) -> bool:
    """A Korean particle is written against any word, and is a word of its own in the translation."""
    return is_in_word(neighbour) and not _HANGUL.match(neighbour)


@cache
def _with_count(number: str) -> Naming:
    return USUAL_NAMES._replace(
        pattern=regex.compile(rf"{USUAL_NAMES.pattern.pattern}|(?<![\d.,X]){number}(?![.,]?\d|X)")
    )


def mask(chunks: Sequence[Chunk], vocabulary: Vocabulary, rules: LanguageRules, naming: Naming = USUAL_NAMES) -> Masked:
    plain = text_of(chunks)
    text, position, number = "", 0, naming.first
    stand_ins: dict[str, StandIn] = {}
    marks: list[Mark] = []
    words: list[Range] = []  # all but the stand-ins
    for chunk in chunks:
        position += len(chunk.text)
        if chunk.kind is Kind.TEXT:
            start = len(text)
            text += chunk.text.lstrip(" ") if text.endswith(" ") else chunk.text
            words.append((start, len(text)))
        elif chunk.kind in SPANS:
            previous, following = text[-1:], plain[position : position + 1]
            while (name := naming.template.format(number)) in plain or name in stand_ins:
                number += 1
            if chunk.name and naming is USUAL_NAMES and not _DIGIT.search(plain):
                name, naming = chunk.name, _with_count(chunk.name)
            stand_ins[name] = StandIn(chunk, _touches(previous), _touches(following))
            text += " " * previous.isalnum() + name + " " * following.isalnum()
        elif chunk.kind in SPACES:
            if not text.endswith(" "):
                text += " "
            marks.append(Mark(len(text) - 1, chunk))
        else:
            marks.append(Mark(len(text), chunk))
    current_budget().hold(_SENTENCE_BYTES + _CHUNK_BYTES * (len(chunks) + len(marks) + len(stand_ins)))
    found = stand_ins or _NO_STAND_INS, marks or ()  # most have none, and empty ones would be a third of their memory
    if capitals.is_shouted(plain):
        return Masked(capitals.lower(text, words, rules), *found, naming, True, [])
    shouted = capitals.find_shouted(text, vocabulary, rules)
    return Masked(capitals.lower(text, shouted, rules), *found, naming, False, shouted)
