"""A short stretch of a document's own words, for telling its language."""

import regex

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import raw_of, text_of
from tolka.service.text.document import Document
from tolka.service.text.formats import Format, Layout
from tolka.service.text.protect.patterns import find_protected
from tolka.service.text.rules import LanguageRules
from tolka.service.text.units import Unit
from tolka.service.text.words import UNSPACED, has_words

_READ = (20_000, 200_000)  # characters; the second gets past a page's styles and scripts
_SAMPLE, _ENOUGH = 600, 6000

_NOT_WORDS = regex.compile(r"[^\p{L}\p{M}'’.,!?¿¡-]+")
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_OTHER_WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|[\p{{L}}--\p{{Latin}}]+", regex.V1)


class _Listener:
    """A splitter that only notes the units' text."""

    source, target_tag = LanguageRules(""), ""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.keyed_words: list[str] = []  # attributes are often left in another language than the page

    def split(self, unit: Unit) -> Document:
        (self.keyed_words if unit.key else self.words).extend(text_of(unit.chunks).split())
        return raw_of(unit.chunks)


def sample_words(text: str, format: Format) -> str:
    for most in _READ if format.layout is Layout.PROSE else [len(text)]:
        format.read(text[:most], listener := _Listener())
        if len(found := " ".join(listener.words)) > _ENOUGH or len(text) <= most:
            break
        current_budget().allow_for(most)
    return own_words(found if has_words(found) else " ".join(listener.keyed_words))


def own_words(text: str) -> str:
    """Without protected spans, digits and symbols."""
    if len(text) > 3 * _SAMPLE:  # a heading or a menu may be in another language than the body
        middle = len(text) // 2
        text = f"{text[:_SAMPLE]} {text[middle : middle + _SAMPLE]} {text[-_SAMPLE:]}"
    words, done = [], 0
    for start, end, _ in find_protected(text):
        words.append(text[done:start])
        done = end
    text = _NOT_WORDS.sub(" ", " ".join([*words, text[done:]])).strip()
    if text.isascii():
        return text
    # One quoted word in another script would otherwise outweigh the sentence around it.
    latin, others = len(_LATIN_WORD.findall(text)), len(_OTHER_WORD.findall(text))
    return _OTHER_WORD.sub("", text) if latin > 2 * others else text
