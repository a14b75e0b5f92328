"""Models have seen little upper-case prose and garble it, so they are shown lower case and the result is raised."""

import regex

from tolka.service.text.document import Vocabulary
from tolka.service.text.words import Range

_LONGEST_ACRONYM = 3
_SHORTEST_LONE_WORD = 5  # "AIDS" and "WHO" are not shouted words
_RUN = regex.compile(r"\b\p{Lu}++(?:(?:[,:]? |['’-])\p{Lu}++)*\b")
_WORD = regex.compile(r"\p{Lu}+")
_FIRST_LETTER = regex.compile(r"\W*\p{Ll}")


def find_shouted(text: str, vocabulary: Vocabulary) -> list[Range]:
    """Runs of upper-case words in an ordinary sentence. A word, unlike an acronym, is one token in lower case."""
    found = []
    for run in _RUN.finditer(text):
        if len(run[0]) >= _SHORTEST_LONE_WORD:
            words = _WORD.findall(run[0])
            common = [word for word in words if vocabulary.count_tokens(word.lower()) <= 1 + len(word) // 8]
            if 2 * len(common) > len(words) and len(words) + max(map(len, common)) > _LONGEST_ACRONYM + 1:
                found.append(run.span())
    return found


def is_shouted(text: str) -> bool:
    return text.isupper() and sum(map(str.isalpha, text)) > _LONGEST_ACRONYM


def lower(text: str, ranges: list[Range]) -> str:
    """In sentence case within the ranges. Offsets stay as they are."""
    for start, end in ranges:
        text = text[:start] + "".join(character.lower()[0] for character in text[start:end]) + text[end:]
    if ranges and (first := _FIRST_LETTER.match(text)) and first.end() > ranges[0][0]:
        return upper(text, [(first.end() - 1, first.end())])
    return text


def upper(text: str, ranges: list[Range]) -> str:
    """Offsets stay as they are, so `ß` becomes `ẞ`."""
    for start, end in ranges:
        raised = "".join(character.upper()[0] for character in text[start:end].replace("ß", "ẞ"))
        text = text[:start] + raised + text[end:]
    return text
