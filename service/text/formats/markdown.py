"""Markdown. Only the text of paragraphs, headings and cells is replaced; the rest of the source is never rewritten."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from markdown_it.token import Token

from tolka.service.text.chunks import Chunk, Kind, literal, space, span, tag
from tolka.service.text.document import Document, Group, Segment, as_one, compact
from tolka.service.text.formats import html
from tolka.service.text.formats.html import Flow, Nesting
from tolka.service.text.formats.html_tokens import find_markup
from tolka.service.text.formats.markdown_parser import Environment, parse_blocks, parse_inline
from tolka.service.text.units import Splitter

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*(?:\r\n|[\r\n])(?=[^\r\n])(?s:.*?)[\r\n](?:\1|\.\.\.)[ \t]*(?![^\r\n])")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|[\r\n]|$)")
_CONTINUATION = re.compile(r"(?:\r\n|[\r\n])[ \t>]*")
_OWN_LINE = re.compile(r"[ \t]*(?::::|!!! |\[![A-Za-z]+\]|\{\{[<%]|\{%)")  # admonitions, alerts and templates
_ACTIVE = re.compile(
    r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;|#?\w*$)|(?<!\S)#(?!\w)|\$(?![\s\d.,!?)]|$)"
    # These matter only at the start of a line, where any run of text may end up.
    r"|^>|^[-+=](?=[-+=:\s]|$)|^:(?=[-:])"
)
_LIST_NUMBER = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))")


def escape_markdown(text: str) -> str:
    # Some parsers take even an escaped bar for the sign of a table.
    return _LIST_NUMBER.sub(r"\1\\", _ACTIVE.sub(r"\\\g<0>", text)).replace("|", "&#124;")


def read(text: str, splitter: Splitter) -> Document:
    front_matter = _FRONT_MATTER.match(text)
    body = text[front_matter.end() :] if front_matter else text
    environment: Environment = {}
    document: Document = [front_matter[0] if front_matter else ""]
    nesting = Nesting()  # a blank line ends a block of HTML, but not its elements
    done = 0
    for token, start, view in _find_texts(body, parse_blocks(body, environment)):
        raw = body[start : start + len(view)]
        document.append(body[done:start])
        if token.type == "html_block":
            document += html.read(raw, splitter, view, nesting)
        else:
            document.append(_read_paragraph(raw, view, splitter, environment, nesting if nesting.keeps else None))
        done = start + len(view)
    return [*document, body[done:]]


def _find_texts(text: str, tokens: list[Token]) -> Iterator[tuple[Token, int, str]]:
    """Where each run of text starts, and a view of it: as long as its source, with quote marks blanked out.

    The parser tells only which lines a token came from, so its content is looked up in them."""
    lines = _LINE.findall(text.replace("\0", "\ufffd"))
    line_starts = [0, *accumulate(map(len, lines))]
    done = 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type not in ("inline", "html_block") or token.map is None or not token.content.strip():
            continue
        first = token.map[0]
        if before and before.type in ("th_open", "td_open"):
            content = token.content.replace("|", "\\|")
            found = [(first, lines[first].find(content, max(0, done - line_starts[first])), content)]
        elif before and before.type == "heading_open" and before.markup.startswith("#"):
            after_marks = lines[first].index(before.markup) + len(before.markup)
            found = [(first, lines[first].find(token.content, after_marks), token.content)]
        else:
            contents = enumerate((line.lstrip(" \t") for line in token.content.split("\n")), first)
            found = [(number, lines[number].rfind(content), content) for number, content in contents if content]
        start = done = line_starts[found[0][0]] + found[0][1]
        view = []
        for number, column, content in found:
            gap = line_starts[number] + column - done
            view += ["\n".ljust(gap) if gap else "", content]
            done += gap + len(content)
        yield token, start, "".join(view)


def _read_paragraph(
    raw: str, view: str, splitter: Splitter, environment: Environment, nesting: Nesting | None = None
) -> str | Segment:
    nesting = nesting or Nesting()
    flow = Flow(splitter, escape_markdown, nesting)
    expanded: list[str] = []
    link_start = 0
    line_start = 0
    for token, start, end in parse_inline(view, environment):
        written = raw[start:end]
        if token.type == "text":
            flow.add([literal(written)])
        elif token.type == "text_special":
            flow.add([Chunk(Kind.TEXT, token.content, written)])
        elif token.type in ("softbreak", "hardbreak"):
            if token.type == "hardbreak" or _OWN_LINE.match(view, line_start) or _OWN_LINE.match(view, end):
                flow.add_boundary(written)
            else:
                flow.add([space(written, Kind.WRAP)])
            line_start = end
        elif token.type == "html_inline":
            found = find_markup(view[start:end])
            if found:
                flow.add_markup(found[0], written)
            else:
                flow.add([span(written)])
        elif token.type == "image" and not nesting.keeps:
            flow.add([span(_read_image(written, token.content, splitter, environment), Kind.ORNAMENT)])
        elif token.nesting:
            if token.type == "link_open":
                link_start = end
            elif token.type == "link_close" and written in ("]", "][]"):
                # The text is also the name of the link's definition, and must stay behind as that.
                written = f"][{' '.join(view[link_start:start].split())}]"
            flow.add([tag(Kind.OPEN if token.nesting > 0 else Kind.CLOSE, written, token.tag)])
        else:
            flow.add([span(written)])
        expanded.append(written)
    parts = compact(flow.finish())
    untranslated = "".join(expanded)
    return raw if parts == [untranslated] else Group(parts, partial(_if_sound, raw, untranslated, environment), raw)


def _read_image(raw: str, description: str, splitter: Splitter, environment: Environment) -> str | Segment:
    target = raw[2 + len(description) :]
    if "[" in description or "\n" in description or target in ("]", "][]"):
        return raw
    return as_one(["![", _read_paragraph(raw[2 : 2 + len(description)], description, splitter, environment), target])


def _if_sound(source: str, untranslated: str, environment: Environment, text: str) -> str | None:
    """Whether `*` or `_` is markup depends on its neighbours, so a translation is parsed again before it is trusted."""
    if text == untranslated:
        return source
    before, after = _CONTINUATION.sub("\n", source), _CONTINUATION.sub("\n", text)
    if _inline_markup(before, environment) != _inline_markup(after, environment):
        return None
    blocks = _block_markup(after)
    return (
        text if blocks == ["paragraph_open", "inline", "paragraph_close"] or blocks == _block_markup(before) else None
    )


def _inline_markup(text: str, environment: Environment) -> Counter[tuple[object, ...]]:
    return Counter(
        (token.type, token.type != "softbreak" and token.level, token.attrs.get("href"), token.attrs.get("src"))
        for token, _, _ in parse_inline(text, environment)
        if token.type not in ("text", "text_special")
    )


def _block_markup(text: str) -> list[str]:
    return [token.type for token in parse_blocks(text, {})]
