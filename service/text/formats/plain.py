"""Plain text. Each line stands alone, unless it was plainly wrapped in the middle of a sentence."""

from collections.abc import Iterator

import regex

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk, Kind, literal, space, tag
from tolka.service.text.document import Document
from tolka.service.text.rules import LanguageRules
from tolka.service.text.units import Splitter, Unit

_LINE_END = regex.compile(r"(?<![^\S\r\n])([^\S\r\n]*+(?:\r\n|[\r\n])\s*+(?:(?:>++ )++(?=\S))?)")
_ONE_LINE_END = regex.compile(r"[ \t]*(?:\r\n|[\r\n])[ \t>]*")
_ENDS_SENTENCE = regex.compile(r"(?r)\p{STerm}[\"'”’»)]*\s*$")
_LOWER_CASE_WORD = regex.compile(r"\p{Ll}++(?![.)] )")
_SHORTEST_WRAPPED_LINE = 40
_LINE_BYTES, _PAIR_BYTES = 60, 500  # of memory

_COLUMN = r"\t\s*+|[ ]{3}\s*+|[\v\f\x85\u2028\u2029]"
_COLUMNS = regex.compile(f"({_COLUMN})")
# In an ICU message, such as `{n, plural, one {# file} other {# files}}`, only the branches are text.
_ICU_HEAD = r"\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal)\s*+,[^{}]{1,100}\{"
_ICU_START = regex.compile(_ICU_HEAD)
_ICU_SYNTAX = regex.compile(rf"({_ICU_HEAD}|\{{[^{{}}]{{1,100}}\}}(*SKIP)(*FAIL)|\}}\s*+=?\w++\s*+\{{|\}}|{_COLUMN})")
_PAIR = regex.compile(
    r"(?P<opening><(?P<name>\w{1,30})(?: [^<>]{1,500})?>)(?=\S)(?P<words>[^<>]{1,500})(?<=\S)(?P<closing></(?P=name)>)"
    r"|(?P<opening>\[(?P<name>(?!img|code)[a-z]{1,20})(?:=[^\[\]]{1,500})?\])(?=\S)(?P<words>[^\[\]]{1,500})(?<=\S)"
    r"(?P<closing>\[/(?P=name)\])"
    r"|(?<!\S)(?P<opening>(?P<name>\*\*?|_))(?P<words>\p{L}[\w ,.'’!?-]{1,200}?)(?<![ _])"
    r"(?P<closing>(?P=name))(?=[.,:;!?]*+(?!\S))"
)
# The access key of a menu item: "&Open", "Save &as", "E&xit".
_ACCESS_KEY = regex.compile(r"((?:\p{L}++ ){0,5}(?:\p{Lu}\p{Ll}?(?=&\p{Ll}))?)&(\p{L}\p{Ll}*+(?: \p{L}++){0,5}[.…:]*+)")


def read(text: str, splitter: Splitter) -> Document:
    document: Document = []
    for part in _passages(text, splitter.source):
        document += [part] if isinstance(part, str) else splitter.split(Unit(part, str))
    return document


def _passages(text: str, rules: LanguageRules) -> Iterator[str | list[Chunk]]:
    parts = _LINE_END.split(text) if "\n" in text or "\r" in text else [text]
    lines, ends = parts[::2], [*parts[1::2], ""]
    current_budget().hold(_LINE_BYTES * len(lines))
    wrapped = _find_wrapped(lines, ends, rules)
    chunks: list[Chunk] = []
    for line, end, continues in zip(lines, ends, wrapped, strict=True):
        columns = _columns(line)
        for column, separator in zip(columns[:-1:2], columns[1::2], strict=True):
            yield [*chunks, *_chunks(column)]
            yield separator
            chunks = []
        chunks += _chunks(columns[-1])
        if continues:
            current_budget().fit(len(chunks))
            chunks.append(space(end, Kind.WRAP))
        else:
            yield chunks
            yield end
            chunks = []


def _columns(line: str) -> list[str]:
    """With what parts them in between."""
    if "{" in line and _ICU_START.search(line):
        return _ICU_SYNTAX.split(line)
    return [line] if line.isprintable() and "   " not in line else _COLUMNS.split(line)


def _find_wrapped(lines: list[str], ends: list[str], rules: LanguageRules) -> list[bool]:
    """Long lines that break off, go on in lower case, and lead to the end of a sentence. A list does not."""
    wrapped = [False] * len(lines)
    for index in reversed(range(len(lines) - 1)):
        line, following = lines[index], lines[index + 1]
        last_word = line.rpartition(" ")[2]
        wrapped[index] = bool(
            len(line) >= _SHORTEST_WRAPPED_LINE
            and (_LOWER_CASE_WORD.match(following) or (following[:1].isalpha() and last_word in rules.open_ends))
            and _ONE_LINE_END.fullmatch(ends[index])
            and not _ENDS_SENTENCE.match(line)
            and "\t" not in line
            and (wrapped[index + 1] or _ENDS_SENTENCE.match(following) or ". " in following)
        )
    return wrapped


def _chunks(text: str) -> Iterator[Chunk]:
    """Tags that hug words, a chat's `*emphasis*` and a menu's access key are markup even in plain text."""
    if "&" in text and (item := _ACCESS_KEY.fullmatch(text)):
        yield from (literal(item[1]), tag(Kind.OPEN, "&"), literal(item[2]))
        return
    done = 0
    if "</" in text or "[/" in text or "*" in text or "_" in text:
        for pair in _PAIR.finditer(text):
            current_budget().hold(_PAIR_BYTES)
            opening, name, words, closing = pair.group("opening", "name", "words", "closing")
            yield from (literal(text[done : pair.start()]), tag(Kind.OPEN, opening, name))
            yield from (literal(words), tag(Kind.CLOSE, closing, name))
            done = pair.end()
    yield literal(text[done:])
