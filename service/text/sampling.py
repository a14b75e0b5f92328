"""A short stretch of a document's own words, for telling its language."""

from html import unescape

import regex

from tolka.service.messages import Format
from tolka.service.text.protect.patterns import find_protected
from tolka.service.text.words import UNSPACED

_MOST_READ = 200_000  # characters: enough to get past a page's styles and scripts
_SAMPLE = 600

# A sample need not be exact, and parsing would double the cost of a document. Whatever is left open runs to the
# end, so nothing is scanned twice.
_HTML = (
    r"<!--.*?(?:-->|\Z)"
    r"|<(?P<name>script|style|code|pre|svg|math|textarea)\b.*?(?:</(?P=name)|\Z)>?"
    r"|<(?P<name>\w++)[^<>]{0,300}?(?:translate=[\"']?no|notranslate).*?(?:</(?P=name)|\Z)>?"
    r"|(?P<inline></?(?:a|b|i|u|em|strong|span)\b[^<>]*+>)|<[/!?]?[A-Za-z][^<>]*+>?"
)
_MARKUP = {
    Format.HTML: regex.compile(_HTML, regex.DOTALL | regex.IGNORECASE),
    Format.MARKDOWN: regex.compile(
        r"\A\ufeff?(?P<fence>---|\+\+\+)\r?\n.*?^(?P=fence)|(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)|`[^`\n]*+`?"
        rf"|\]\([^()\n]*+\)?|^ {{0,3}}\[[^\]\n]*+\]:[^\n]*+|(?<=\n\r?\n)(?:(?: {{4}}|\t)[^\n]*+\n)++|{_HTML}",
        regex.DOTALL | regex.IGNORECASE | regex.MULTILINE,
    ),
    Format.SUBTITLES: regex.compile(
        r"\A\ufeff?WEBVTT[^\n]*+|^(?:NOTE|STYLE|REGION)\b(?:[^\r\n]*+\r?\n(?!\r?\n))*+[^\n]*+|^[^\n]{0,40}-->[^\n]*+"
        r"|<[^<>\n]*+>",
        regex.MULTILINE,
    ),
}
_NOT_WORDS = regex.compile(r"[^\p{L}\p{M}'’.,!?¿¡-]+")
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_OTHER_WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|[\p{{L}}--\p{{Latin}}]+", regex.V1)
_ENTITY = regex.compile(r"&#?\w{1,31};")


def sample_words(text: str, format: Format) -> str:
    text = text[:_MOST_READ]
    if markup := _MARKUP.get(format):
        # An inline tag may stand within a mention or a URL, which must stay in one piece to be recognised.
        text = markup.sub(lambda match: "" if match.lastgroup == "inline" else " ", text)
        text = _ENTITY.sub(lambda match: unescape(match[0]), text)
    text = " ".join(text.split())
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
