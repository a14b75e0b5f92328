"""The kinds of text that must not be translated.

Every pattern is bounded in length or starts only at the start of a token, so a search takes linear time.
"""

from collections.abc import Iterator

import regex

from tolka.service.text.chunks import OBJECT, Kind
from tolka.service.text.words import UNSPACED

# Words in these scripts follow an address or a name with no space between, so they end it. Below, `\w` leaves them out.
_ADJOINING = rf"{UNSPACED}\p{{Hangul}}"
_IN_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_ADJOINING}]]"
# They are part of a path only where one of its pieces is nothing else.
_PIECE = rf"(?<=[/=#_+-])(?:[{_ADJOINING}]++(?=[\s!-~]|$)|(?<=/wiki/)[{_ADJOINING}]++)"
_IN_URL = rf"[^{_ADJOINING}\s<>\"“”«»()\[\]{OBJECT}\u3000-\u303f\uff00-\uff65\p{{Emoji_Presentation}}]"
_IN_TAIL = rf"[{_IN_URL}--[.,;:!?'’*]]++|{_PIECE}|\({_IN_URL}{{0,200}}+\)|\[{_IN_URL}{{0,200}}+\]"
# A repeated group takes memory for each turn until it ends. So here and in `_PROSE`, it ends after a hundred.
_URL_TAIL = rf"(?:(?:[.,;:!?'’*]*+(?:{_IN_TAIL})){{1,100}}+)*+(?<![.,;:!?'’*])"
_NAME = rf"[{_IN_WORD}_]"
_TOKEN_START = rf"(?<![{_IN_WORD}_])"
_TOKEN_END = rf"(?![{_IN_WORD}_])"
_SUFFIXES = (
    "com|org|net|edu|gov|info|io|dev|app|ai|co|eu|uk|de|fr|ro|ch|social"
    "|txt|md|pdf|docx?|xlsx?|pptx?|csv|json|ya?ml|toml|xml|html?|css|js|ts|py|rs|java|cpp|sh|ini|cfg|conf|log|lock"
    "|png|jpe?g|gif|svg|mp[34]|zip|gz|exe|dll"
)
_UNIT = r"(?:[mn]s|p[xt]|r?em|v[hw]|dpi|fps|[kKMGT]i?[Bb]|[kMG]?Hz)(?!\w)"

FACE = r"[:;=]['-]?(?:\)+|\(+|[DPp])|:-?[/|*Oo]|<3+|\^_?\^|-_-|T_T|[oO]_[oO]|xD|XD"
_BYTE = r"(?:1?\d?\d|2[0-4]\d|25[0-5])"
# `1.200.000` and `23.11.2026` are no versions, but `192.168.100.200` is an address.
_DOTTED_VALUE = (
    rf"(?:(?!{_BYTE}(?:\.{_BYTE}){{3}}(?!\.?\d))[1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}"
    r"|(?:0?[1-9]|[12]\d|3[01])\.(?:0?[1-9]|1[0-2])\.(?:1[89]|20)\d\d)(?!\.?\d|[-+]?[A-Za-z])"
)

_ORDERED = (
    r"(?!(?<=\d)%[a-z]{2})"  # printf, but not "100%sure"
    r"%(?:[-+0#']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|z)?[sdifuxXegcr@])(?!\w{1,40}[%@])",
    r"(?<!\d)%(?:,\d{0,3}(?:\.\d{1,3})?[df]|[tT]?[A-Za-z])(?!\w)",  # Java's, and strftime's
    r"\^\[(?=[^\]\n]{1,200}\]\(inflect:)|\]\(inflect: ?true\)",  # Apple's agreement
    r"\{(?::[^{}\n]{0,20})?\}",
    r"(?:\x1b|\\(?:033|e|x1[bB]|u001[bB]))\[[\d;]{0,30}[A-Za-z]",  # a terminal's colour codes
    r"\[X\d{1,9}X\]",  # Weblate's markers, which may stand for tags
    r"</?[A-Za-z0-9][\w:.-]{0,60}(?: [\w:-]{1,60}=[^<>\n]{0,500}| ?/)?>",
    # BBCode. A name that is not known must close, or have a value.
    r"\[(?i:[biu*]|url|img|quote|code|hr|/[a-z]{1,20}|[a-z]{1,20}=[^\]\n]{1,500})\]",
    r"\[(?P<code>[A-Za-z]{1,20})(?: \w{1,20}=[^\]\n]{1,500})?\](?=[^\n]{0,1000}?\[/(?P=code)\])",
)
_ORNAMENTS = (
    r"(?:[#*0-9]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}])"
    r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+",
    r"(?<![0-9]):[A-Za-z0-9_+-]{1,64}:(?![A-Za-z0-9])",  # :short_code:
    rf"(?<!\S)(?:{FACE})(?![^\s.,!])",
    r"\[\^?\d{1,4}\]|\[\^[\w-]{1,64}\]",  # references to notes
    r"\{#[\w-]{1,100}\}",  # a heading's id
    r"(?:\\[nrt](?![a-z]{0,40}\\[^nrt]))++",
    r"(?<!:):{3,}+\w*",
)
_SPANS = (
    rf"(?:(?:https?|(?<![A-Za-z])[A-Za-z][A-Za-z0-9+]{{1,20}})://|{_TOKEN_START}(?:www\.|mailto:))"
    rf"{_IN_URL}{_URL_TAIL}",
    rf"(?<![{_IN_WORD}_.+-])[{_IN_WORD}_.+-]{{1,64}}+@[{_IN_WORD}-]++(?:\.[{_IN_WORD}-]++)+",
    rf"{_TOKEN_START}@{_NAME}++(?:[.@/-]{_NAME}++)*+",
    rf"{_TOKEN_START}(?:#[{_ADJOINING}][\w{_ADJOINING}]*+#?|#\w++(?:-\w++)*+|@\p{{Hangul}}++)",
    r"[$%#]?\{\{\{?[^{}\n]{0,200}\}\}\}?|\{%[^{}\n]{0,200}%\}|<%[^<>\n]{0,200}%>",
    r"[$%#]?\{[^{}\n]{1,200}\}",
    r"%(?:\d{1,2}\$)?#@\w{1,64}@",
    r"%(?:\d{1,2}\$|\(\w{1,64}\))[-+0#,]{0,3}\d{0,3}(?:\.\d{1,3})?(?:l{1,2}|[tT])?[a-zA-Z@]",
    r"%[A-Za-z_]\w{0,63}%|%%|(?<!\d)%\d{1,2}(?!\d)",
    r"\$t?\([^()\n]{1,200}\)|\$[A-Za-z_]\w*+\$?",
    r"\[\[[^\[\]\n]{1,200}\]\]|\[![A-Za-z]{1,20}\]",
    r"<\?(?:php|=)[^\n]{1,500}?\?>",
    r"<[@#!?|:][^<>\n]{1,200}>",
    r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    r"(?<![^\s(]):[a-z_]\w++",
    r"^\$ [a-z./][^\n]*+",  # a command after its prompt
    r"`[^`\n]{1,200}`",
    rf"(?<![\w/.~\\])(?:(?:~|\.\.?)?/[\w.-]++/|(?:~|\.\.?)/|[A-Z]:\\|\\\\){_URL_TAIL}",  # paths
    r"(?<![^\s(\"'])--[a-z][\w-]*+(?:=[\w/-]++)?",
    r"(?<![^\s(\"'])(?:\*?\.[a-z][a-z0-9]++(?:\.[a-z]++)*+|\w{2,40}+/(?![^\s.,)]))",  # .env, *.tmp, build/
    r"(?<![\w+])\+\d{1,3}(?:[ -]\(?\d{1,8}\)?){2,6}",  # telephone numbers
    # From here on, only at the start of a token.
    rf"(?<![{_IN_WORD}_.-])(?:"
    rf"(?:[{_IN_WORD}_-]++[./]){{1,10}}(?<=\.)(?:{_SUFFIXES}){_TOKEN_END}(?:[/:?](?=\w){_URL_TAIL})?"
    r"|[A-Za-z_][\w.]{0,100}+\(\)"
    r"|[A-Za-z_][\w.]{1,60}+=[\w/-]++(?:\.\w++)*+"  # a setting
    r"|[a-z_]\w{1,40}+(?:\.[a-z_]\w++)++"
    rf"|(?!{_DOTTED_VALUE})v?\d++(?:\.\d++){{2,}}+(?:[-+]?[A-Za-z]\w*+(?:\.\d++)*+)?|v\d++(?:\.\d++)?"
    r"|\d++(?:-\d++){2,}+|\d{6,}+(?![\w-])|(?<!\d[ ,:'’])0\d{2,}+(?![\w-])"
    r"|(?=[A-Za-z0-9-]{6})(?=[A-Za-z0-9-]{0,40}?(?:[A-Za-z]\d|\d[A-Z]|[A-Z]{2}-\d))[A-Za-z0-9]++(?:-[A-Za-z]{0,4}\d\w*+|-[A-Z]++\b)*+(?<=\d\w*|\d[\w-]{1,40})"
    rf"|\d++(?:\.\d++)?{_UNIT}"
    r"|[A-Z]{1,4}&[A-Z]{1,4}\b"
    r"|[a-z]{2,40}+[A-Z][a-z][A-Za-z0-9]*+"  # camelCase
    rf"|_*+{_IN_WORD}++_++{_IN_WORD}{_NAME}*+|__{_IN_WORD}++__"
    r")",
    rf"{_TOKEN_START}[[\p{{Latin}}\p{{N}}]]{{64}}{_IN_WORD}*+",  # longer than any word
)

# Most of a text is ordinary words and numbers, which the costly search skips.
_WORD = r"(?:\p{Lu}{1,20}+\p{Ll}{0,40}+|(?!ℹ)\p{Ll}{1,40}+|\p{Lo}[\p{Lo}\p{M}]*+)"
_PLAIN_AMOUNT = rf"[$£€]?[1-9]\d{{0,3}}+(?:,\d{{3}})?+(?!{_UNIT})(?:%|[a-z]{{1,2}}+|(?:-[a-z]{{1,20}}+)++)?"
_PROSE = (
    rf"(?<!\S)(?:[\"'“‘„(]*+(?:{_WORD}(?:['’-]{_WORD})*+|(?:\p{{Lu}}\.)++|{_PLAIN_AMOUNT}|[-–—])"
    r"[.,!?\"'”“’)]*+[:;]?(?:\s|$)){1,100}+"
)
# A decimal after a name is a version, whose point must not become a comma.
_VERSION = (
    r"(?<=(?:[Vv]ersion|[Rr]elease|[a-z,] i?[A-Z][A-Za-z]{1,20}) )\d++\.\d++"
    r"(?!\w|%| ?(?:[mb]illion|per ?cent|[ap]\.?m\b))"
)
_KINDS = {"ordered": Kind.ORDERED_SPAN, "ornament": Kind.ORNAMENT, "span": Kind.SPAN, "version": Kind.SPAN}
_GROUPS = {"prose": (_PROSE,), "ordered": _ORDERED, "ornament": _ORNAMENTS, "span": _SPANS, "version": (_VERSION,)}
_ANY = "|".join(f"(?P<{name}>{'|'.join(each)})" for name, each in _GROUPS.items())
_PROTECTED = regex.compile(_ANY.replace(r"\w", rf"[\w--[{_ADJOINING}]]"), regex.V1)


def find_protected(text: str, decimal_sign: str = ".") -> Iterator[tuple[int, int, Kind]]:
    for match in _PROTECTED.finditer(text):
        if (kind := _KINDS.get(str(match.lastgroup))) and (match.lastgroup != "version" or decimal_sign == "."):
            yield match.start(), match.end(), kind
