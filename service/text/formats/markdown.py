"""Markdown. Only the text of paragraphs, headings and cells is replaced; the rest of the source is never rewritten."""

import re
from array import array
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import partial

from tolka.service.text.budget import Budget, current_budget
from tolka.service.text.chunks import Chunk, Kind, literal, space, span, tag
from tolka.service.text.document import GROUP_BYTES, Document, Group, Segment, as_one, compact
from tolka.service.text.formats import html
from tolka.service.text.formats.html import Flow, Nesting
from tolka.service.text.formats.html_tokens import find_markup
from tolka.service.text.formats.markdown_parser import Block, Environment, block_types, parse_blocks, parse_inline
from tolka.service.text.formats.sites.anchors import Anchors, anchored, as_attribute, linked_fragments
from tolka.service.text.formats.sites.front_matter import front_matter_end, read_front_matter
from tolka.service.text.formats.sites.generators import as_commonmark, define_cross_references
from tolka.service.text.formats.splicing import Edit, spliced
from tolka.service.text.units import Splitter

_LINE_END = re.compile(r"\r\n|[\r\n]|\Z")
_CONTINUATION = re.compile(r"(?:\r\n|[\r\n])[ \t>]*")
_OWN_LINE = re.compile(r"[ \t]*(?::::|!!! |\[![A-Za-z]+\]|\{\{[<%]|\{%)")  # admonitions, alerts and templates
_ACTIVE = re.compile(
    r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;|#?\w*$)|(?<!\S)#(?!\w)|\$(?![\s\d.,!?)]|$)"
    # These matter only at the start of a line, where any run of text may end up.
    r"|^>|^[-+=](?=[-+=:\s]|$)|^:(?=[-:])"
)
_CODE = re.compile(r"`[^`]+`")
_LIST_NUMBER = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))")


def escape_markdown(text: str) -> str:
    # Some parsers take even an escaped bar for the sign of a table.
    return _LIST_NUMBER.sub(r"\1\\", _ACTIVE.sub(r"\\\g<0>", text)).replace("|", "&#124;")


def read(text: str, splitter: Splitter) -> Document:
    start = front_matter_end(text)
    document, body = read_front_matter(text[:start], splitter), text[start:]
    environment: Environment = {}
    nesting = Nesting()  # a blank line ends a block of HTML, but not its elements
    anchors, done = Anchors(linked_fragments(body)), 0
    for block, start, view in _texts(body, environment):
        raw = body[start : start + len(view)]
        document.append(body[done:start])
        if block.parent == "html_block":
            document += html.read(raw, splitter, view, nesting)
        else:
            part = _read_paragraph(raw, view, splitter, environment, nesting if nesting.keeps else None)
            names = anchors.of(raw) if _is_heading(block, body, start) else None
            document.append(Group([part], partial(anchored, raw, names)) if names else part)
        done = start + len(view)
    return [*document, body[done:]]


def linked_anchors(text: str, wanted: Container[str]) -> list[list[str]]:
    """For each heading, those of its anchors that other pages link to."""
    anchors = Anchors(wanted)
    return [anchors.of(text[start:end]) for start, end in _headings(text)]


def with_anchors(source: str, translation: str, names: list[list[str]], as_attributes: bool) -> str:
    edits = []
    for before, after, anchors in zip(_headings(source), _headings(translation), names, strict=False):
        old = source[slice(*before)]
        heading = anchored(old, anchors, translation[slice(*after)])
        edits.append(Edit(*after, [as_attribute(heading) if as_attributes and "<a id" not in old else heading]))
    return "".join(map(str, spliced(translation, edits)))


def _headings(text: str) -> Iterator[tuple[int, int]]:
    body = text[(first := front_matter_end(text)) :]
    for block, start, view in _texts(body, {}):
        if _is_heading(block, body, start):
            yield first + start, first + start + len(view)


def _is_heading(block: Block, text: str, start: int) -> bool:
    """And no title of an admonition, which the parser is shown as one."""
    return block.parent == "heading_open" and (
        "#" not in block.marks or text[max(0, start - 9) : start].rstrip().endswith("#")
    )


def _texts(text: str, environment: Environment) -> Iterator[tuple[Block, int, str]]:
    shown = as_commonmark(text)
    blocks = parse_blocks(shown, environment)
    define_cross_references(text, environment)
    return _find_texts(shown, blocks)


def _find_texts(text: str, blocks: list[Block]) -> Iterator[tuple[Block, int, str]]:
    """Where each run of text starts, and a view of it: as long as its source, with quote marks blanked out.

    The parser tells only which lines a block came from, so its content is looked up in them."""
    text = text.replace("\0", "\ufffd")
    starts = array("q", [0])
    starts.extend(match.end() for match in _LINE_END.finditer(text))
    done = 0
    blocks.reverse()
    while blocks:
        block = blocks.pop()  # so that its memory serves for its sentences
        first, last = starts[block.line], starts[block.line + 1]
        if block.parent in ("th_open", "td_open"):
            content = block.content.replace("|", "\\|")
            found = [(text.find(content, max(first, done), last), content)]
        elif block.parent == "heading_open" and block.marks.startswith("#"):
            after_marks = text.index(block.marks, first) + len(block.marks)
            found = [(text.find(block.content, after_marks, last), block.content)]
        else:
            current_budget().fit(block.content.count("\n"))
            contents = enumerate((line.lstrip(" \t") for line in block.content.split("\n")), block.line)
            found = [(text.rfind(each, starts[line], starts[line + 1]), each) for line, each in contents if each]
        start = done = found[0][0]
        view = []
        for place, content in found:
            gap = place - done
            view += ["\n".ljust(gap) if gap else "", content]
            done += gap + len(content)
        yield block, start, "".join(view)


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
            if markup := next(find_markup(view[start:end]), None):
                flow.add_markup(markup, written)
            else:
                flow.add([span(written)])
        elif token.type == "image" and not nesting.keeps:
            flow.add([span(_read_image(written, token.content, splitter, environment), Kind.ORNAMENT)])
        elif token.type in ("mark_open", "mark_close"):
            flow.add([tag(Kind.OPEN if token.type == "mark_open" else Kind.CLOSE, written, written)])
        elif token.type == "template":
            flow.add([span(written, Kind.ORDERED_SPAN)])
        elif token.nesting:
            if token.type == "link_open":
                link_start = end
            elif (
                token.type == "link_close" and written in ("]", "][]") and not _CODE.fullmatch(view, link_start, start)
            ):
                # The text is also the name of the link's definition, and must stay behind as that.
                written = f"][{' '.join(view[link_start:start].split())}]"
            flow.add([tag(Kind.OPEN if token.nesting > 0 else Kind.CLOSE, written, token.tag)])
        else:
            flow.add([span(written)])
        expanded.append(written)
    parts = compact(flow.finish())
    untranslated = "".join(expanded)
    if parts == [untranslated]:
        return raw
    (budget := current_budget()).hold(GROUP_BYTES)
    return Group(parts, _IfSound(raw, raw if raw == untranslated else untranslated, environment, budget), raw)


def _read_image(raw: str, description: str, splitter: Splitter, environment: Environment) -> str | Segment:
    target = raw[2 + len(description) :]
    if "[" in description or "\n" in description or target in ("]", "][]"):
        return raw
    return as_one(["![", _read_paragraph(raw[2 : 2 + len(description)], description, splitter, environment), target])


@dataclass(slots=True)
class _IfSound:
    """Whether `*` or `_` is markup depends on its neighbours, so a translation is parsed again before it is trusted."""

    source: str
    untranslated: str
    environment: Environment
    budget: Budget

    def __call__(self, text: str) -> str | None:
        if text == self.untranslated:
            return self.source
        budget = self.budget.renewed(2 * (len(self.source) + len(text)))
        return text if budget.run(lambda: self._has_same_markup(text)) else None

    def _has_same_markup(self, text: str) -> bool:
        before, after = _CONTINUATION.sub("\n", self.source), _CONTINUATION.sub("\n", text)
        if _inline_markup(before, self.environment) != _inline_markup(after, self.environment):
            return False
        blocks = block_types(after)
        return blocks == ["paragraph_open", "inline", "paragraph_close"] or blocks == block_types(before)


def _inline_markup(text: str, environment: Environment) -> Counter[tuple[object, ...]]:
    return Counter(
        (token.type, token.type != "softbreak" and token.level, token.attrs.get("href"), token.attrs.get("src"))
        for token, _, _ in parse_inline(text, environment)
        if token.type not in ("text", "text_special")
    )
