"""The block syntax of MkDocs, Hugo, Jekyll, Docusaurus and MDX, made fit for a parser that knows only CommonMark.

The parser is shown a text of the same length, so its offsets hold for the real one.
"""

import re

from markdown_it.common.utils import normalizeReference

from tolka.service.text.formats.markdown_parser import Environment

_TEMPLATE = r"\{\{[<%](?:(?![>%]\}\}|\{\{).){1,2000}+[>%]\}\}|\{%(?:(?!%\}|\{%).){1,2000}+%\}"
_CODE = "highlight|comment|capture|mermaid|katex|math|code"
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_COMPONENT = rf"</?[A-Z][\w.]*+(?:[^<>{{}}\"']|\"[^\"<]*+\"|'[^'<]*+'|{_BRACES})*+>"
_LINE_START, _LINE_END = r"^[ \t>]*+", r"(?=[ \t]*\r?$)"
_SYNTAX = re.compile(
    # What holds no prose.
    rf"(?P<blank>(?:\{{%-?|\{{\{{[<%])\s*(?P<code>{_CODE})\b(?:(?!(?:\{{%-?|\{{\{{[<%])\s*(?P=code)\b).)*?"
    r"(?:\{%-?\s*end(?P=code)\s*-?%\}|\{\{[<%]\s*/\s*(?P=code)\s*[>%]\}\})"
    r"|^::: [\w.]++[ \t]*+\r?\n {2,}+\w++:[^\r\n]*+(?:\r?\n {2,}+[^\r\n]*+)*+"  # mkdocstrings, with its options
    r"""|^(?:import (?:[\w{*][^\n]{0,200} from ['"]|['"]|\{\r?$)"""
    r"""|export (?:const|let|var|default|function|class|async|\{|\*))"""
    r"(?:[^\r\n]|\r?\n(?![ \t]*\r?$|[ \t]*(?:```|~~~)))*+)"
    # A line that opens a block, whose content may be indented. It may have a title.
    rf"|{_LINE_START}(?P<opening>(?:(?:!!!|\?\?\?\+?) ?[\w -]*+|===[+!]{{0,2}} (?=\"))(?:\"(?P<quoted>[^\r\n]*)\")?"
    rf"|(?:{_TEMPLATE}|{_COMPONENT})){_LINE_END}"
    rf"|{_LINE_START}(?P<fence>(?::::++|///++)[ \t]*+(?:[\w-]++(?:[ \t|]++|\[)(?P<title>[^\W\d][^\r\n\]{{]*+)[^\r\n]*+"
    r"|[^\r\n]*+)"
    r"|\*\[[^\]\r\n]{1,100}+\]:[ \t]*+(?P<meaning>[^\r\n]*+)"
    rf"|--8<--[^\r\n]*+|\[TOC\]{_LINE_END})"
    # What would keep a link or a tag from being seen as one.
    r"|(?:\]\(|\]:[ \t]++)(?P<target>(?:[^\s(){}]*+\{[{%][^{}\r\n]{1,500}+[%}]?\})++)"
    rf"|(?<=\w=)(?P<value>{_BRACES})",
    re.MULTILINE | re.DOTALL,
)
_SIGNS = re.compile(r"\{[{%]|={|!!!|\?\?\?|=== |===[+!]|:::|///|--8<--|\[TOC\]|\*\[|<[A-Z]|(?:im|ex)port ")
_CROSS_REFERENCE = re.compile(r"\]\[([A-Za-z_][\w.-]{2,200}+)\]|\[`?([A-Za-z_][\w.]{2,200}+)`?\]\[\]")
_ITEM = "- #"  # a list's item holds indented content, and an empty heading takes no line after it for its own


def as_commonmark(text: str) -> str:
    return _SYNTAX.sub(_disguised, text) if _SIGNS.search(text) else text


def define_cross_references(text: str, environment: Environment) -> None:
    """mkdocstrings resolves `[text][pkg.name]`, for which the page has no definition."""
    references = environment.setdefault("references", {})
    for found in _CROSS_REFERENCE.finditer(text):
        label = found[1] or found[0][1:-3]
        references.setdefault(normalizeReference(label), {"href": label, "title": ""})


def _disguised(match: re.Match[str]) -> str:
    kind = next(name for name in ("blank", "opening", "fence", "target", "value") if match[name] is not None)
    lead, shown = match.string[match.start() : match.start(kind)], re.sub(r"[^\r\n]", " ", match[kind])
    if kind in ("target", "value"):
        return lead + "x" * len(shown) if shown.strip(" ") == "" else match[0]
    title = next((name for name in ("quoted", "title", "meaning") if match[name]), None)
    mark = _ITEM if kind == "opening" else "#" if title else ""
    if title:
        start, end = (at - match.start(kind) for at in match.span(title))
        shown = shown[:start] + match[title] + shown[end:]
    return lead + (mark + shown[len(mark) :] if shown.startswith(" " * len(mark)) else shown)
