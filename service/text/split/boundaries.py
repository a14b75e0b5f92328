"""Where sentences end, and where a sentence is best cut."""

from bisect import bisect_left
from collections.abc import Iterator

import regex
import sentencex  # type: ignore[import-untyped]

from tolka.service.text.chunks import OBJECT
from tolka.service.text.rules import LanguageRules
from tolka.service.text.values.conventions import conventions_of
from tolka.service.text.words import WORD

_CLOSERS = r"\"'”’“»«)\]」』）*_"
_POSSIBLE_END = regex.compile(
    rf"(?<!\p{{STerm}})(?P<stop>\p{{STerm}}++|…)(?:[{_CLOSERS}{OBJECT}]|\s[»”](?!\w))*+\s++(?=\S)"
    rf"|(?P<wide>[。！？｡]++)[”’」』）]*+\s*+(?=\S)"
    r"|[.!?](?<=\s\p{Ll}{3,20}.|\p{Ll}[!?])(?=\p{Lu}\p{Ll}++[ ,])"  # a forgotten space
)
# sentencex never splits within quotes or brackets, but a model given two sentences tends to drop one.
_WITHOUT_QUOTES = str.maketrans(dict.fromkeys("\"'“”‘’„«»()[]「」『』（）*_\n", " ") | {OBJECT: "X"})
_NEXT_WORD = regex.compile(rf"[^\w{OBJECT}]{{0,8}}")
_LAST_WORD = regex.compile(r"(?r)\w{0,20}")
_SHORTEST_UNLIKELY_ABBREVIATION = 7
_SMALL_NUMBER = regex.compile(r"(?r)(?<![\w.,:])\d{1,3}")
_SPACED_LETTERS = regex.compile(r"(?<=\b\p{Ll})\.\s\p{L}\.|(?<=\b\p{Ll}\.\s\p{L})\.|(?<=\p{Thai}\.\p{Thai}{1,3})\.")

_CLAUSE_ENDS = (
    regex.compile(rf"(?<=\p{{Ll}}{{4}})\p{{STerm}}[{_CLOSERS}]*\s+|[;:]\s+|[；：。]\s*|\s[-–—]+\s+"),
    regex.compile(rf",[{_CLOSERS}]*\s+|[，、،]\s*"),
)
_WORD_ENDS = regex.compile(r"\s+"), regex.compile(r"\p{P}")


def sentence_starts(text: str, rules: LanguageRules) -> Iterator[int]:
    """The offset of each sentence but the first."""
    agreed: list[int] | None = None
    for match in _POSSIBLE_END.finditer(text):
        start = match.end()
        if match["stop"] is None or match["stop"][-1] not in ".!?…":
            yield start
            continue
        word = _next_word(text, start)
        last_word = found[0] if (found := _LAST_WORD.match(text, 0, match.start())) else ""
        if match["stop"] == "." and (last_word in rules.abbreviations or _is_within(text, match.start(), word, rules)):
            continue
        if text[word : word + 1].islower() and not _ends_before_lower_case(match[0], last_word, text):
            continue
        if match["stop"][-1] != "." or OBJECT in match[0]:
            yield start
            continue
        is_plain_word = last_word in rules.no_abbreviations and text.endswith(f" {last_word}", 0, match.start())
        if text[word : word + 1].isupper() and (is_plain_word or text.endswith(OBJECT, 0, match.start())):
            yield start
            continue
        if agreed is None:
            sentences = sentencex.get_sentence_boundaries(rules.code, text.translate(_WITHOUT_QUOTES))
            agreed = [sentence["start_index"] for sentence in sentences]
        index = bisect_left(agreed, match.end("stop"))
        if index < len(agreed) and agreed[index] <= word:
            yield start


def _is_within(text: str, stop: int, following: int, rules: LanguageRules) -> bool:
    """Whether this stop belongs to `z. B.`, to an ordinal, as in `am 3. Oktober`, or to `6 p.m. CET`."""
    word = WORD.match(text, following)
    if word and text.endswith(".m", 0, stop):
        return word[0] in conventions_of(rules).zones
    is_ordinal = _SMALL_NUMBER.match(text, 0, stop) and conventions_of(rules).has_dotted_ordinals
    if not (is_ordinal or _SPACED_LETTERS.match(text, stop)):
        return False
    return not (word and word[0][0].isupper() and len(word[0]) > 1 and word[0].lower() in rules.small_words)


def _next_word(text: str, start: int) -> int:
    match = _NEXT_WORD.match(text, start)
    return match.end() if match else start


def _ends_before_lower_case(ending: str, last_word: str, text: str) -> bool:
    """Not in `"Why?" she asked` or `approx. five`, but where the writer uses no capitals or ends on a long word."""
    stop = ending.rstrip()
    return (
        text[0].islower()
        if not stop.strip("!?")
        else stop == "." and (text[0].islower() or len(last_word) >= _SHORTEST_UNLIKELY_ABBREVIATION)
    )


def clause_start(text: str, rules: LanguageRules) -> int | None:
    """The start of a clause near the middle, if there is one."""
    return _nearest_middle(text, _CLAUSE_ENDS + rules.clause_starts)


def best_cut(text: str, rules: LanguageRules) -> int:
    """Where to halve a text of two characters or more: between clauses, else between words, else anywhere."""
    return clause_start(text, rules) or _nearest_middle(text, rules.phrase_starts + _WORD_ENDS) or len(text) // 2


def _nearest_middle(text: str, patterns: tuple[regex.Pattern[str], ...]) -> int | None:
    margin = len(text) // 5
    for pattern in patterns:
        cuts = [match.end() for match in pattern.finditer(text) if margin < match.end() < len(text) - margin]
        if cuts:
            return min(cuts, key=lambda cut: abs(2 * cut - len(text)))
    return None
