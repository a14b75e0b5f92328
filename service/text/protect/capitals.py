"""Models have seen little upper-case prose and garble it, so they are shown lower case and the result is raised."""

import regex

from tolka.service.text.document import Vocabulary
from tolka.service.text.rules import LanguageRules
from tolka.service.text.words import Range

_LONGEST_ACRONYM = 3
_SHORTEST_LONE_WORD = 5  # "AIDS" and "WHO" are not shouted words
_CASELESS = regex.compile(r"[\p{Lo}--[ªº]]", regex.V1)
_TIME = r"(?<=\d ?)[AP]M\b(?: \p{Lu}{2,5}\b)?(*SKIP)(*FAIL)"  # with its zone
_RUN = regex.compile(_TIME + r"|\b\p{Lu}++(?:(?:[,:]? |['’-])\p{Lu}++)*\b")
_WORD = regex.compile(r"\p{Lu}+")
_FIRST_LETTER = regex.compile(r"\W*\p{Ll}")


def find_shouted(text: str, vocabulary: Vocabulary, rules: LanguageRules) -> list[Range]:
    """Runs of upper-case words in an ordinary sentence. A word, unlike an acronym, is one token in lower case."""
    found = []
    for run in _RUN.finditer(text):
        if len(run[0]) >= _SHORTEST_LONE_WORD:
            words = _WORD.findall(run[0])
            common = [word for word in words if vocabulary.count_tokens(rules.lower(word)) <= 1 + len(word) // 8]
            if 2 * len(common) > len(words) and len(words) + max(map(len, common)) > _LONGEST_ACRONYM + 1:
                found.append(run.span())
    return found


def is_shouted(text: str) -> bool:
    """An acronym among letters that have no case, as in Chinese, is no shouting."""
    return text.isupper() and sum(map(str.isalpha, text)) > _LONGEST_ACRONYM and not _CASELESS.search(text)


def lower(text: str, ranges: list[Range], rules: LanguageRules) -> str:
    """In sentence case within the ranges. Offsets stay as they are."""
    for start, end in ranges:
        text = text[:start] + rules.lower(text[start:end]) + text[end:]
    if ranges and (first := _FIRST_LETTER.match(text)) and first.end() > ranges[0][0]:
        return upper(text, [(first.end() - 1, first.end())], rules)
    return text


def upper(text: str, ranges: list[Range], rules: LanguageRules) -> str:
    """Offsets stay as they are, so `ß` becomes `ẞ`."""
    for start, end in ranges:
        raised = "".join(rules.upper(character)[0] for character in text[start:end].replace("ß", "ẞ"))
        text = text[:start] + raised + text[end:]
    return text
