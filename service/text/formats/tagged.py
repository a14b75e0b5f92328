"""Texts whose caller says what their tags mean. Each becomes an HTML page, with a way back from its translation."""

import html
import re
from collections.abc import Callable, Iterable

from tolka.service.text.formats.html_tokens import find_markup
from tolka.service.text.formats.office.page import Paragraph, Role
from tolka.service.text.formats.xml_tree import Element, parse
from tolka.service.text.words import has_words

Page = tuple[str, Callable[[str], str]]

_KEEPING = ' translate="no" data-tolka-kept'
_PROLOGUE = re.compile(r"\ufeff?\s*<(?:\?xml|!DOCTYPE)")
_CDATA_START, _CDATA_END = "<![CDATA[", "]]>"


def html_with_kept(text: str, kept: Iterable[str]) -> Page:
    names, pieces, done = {name.strip().lower() for name in kept}, [], 0
    for markup in find_markup(text):
        if markup.opens and markup.name in names:
            pieces.append(text[done : (done := markup.start + 1 + len(markup.name))])
    return _KEEPING.join([*pieces, text[done:]]), lambda translation: translation.replace(_KEEPING, "")


def xml_as_html(text: str, kept: Iterable[str], blocks: Iterable[str], inline: Iterable[str], by_outline: bool) -> Page:
    """A document, or a fragment. `by_outline`, an element with no words beside it is a block too."""
    kept, blocks, inline = ({name.strip() for name in names} for names in (kept, blocks, inline))
    before, after = ("", "") if _PROLOGUE.match(text) else ("<text>", "</text>")
    whole, paragraph = f"{before}{text}{after}", Paragraph()

    def add_markup(markup: str, role: Role) -> None:
        paragraph.add(markup.__str__, role)

    def add_content(parent: Element) -> None:
        starts = [parent.inner_start, *(child.end for child in parent.children)]
        texts = [
            whole[start:end]
            for start, end in zip(starts, [*(each.start for each in parent.children), parent.inner_end], strict=True)
        ]
        is_outline = by_outline and not any(map(has_words, texts))
        for words, child in zip(texts, parent.children, strict=False):
            paragraph.add_text(words)
            add(child, child.name in blocks or (is_outline and child.name not in inline))
        paragraph.add_text(texts[-1])

    def add(element: Element, is_block: bool) -> None:
        tags = whole[element.start : element.inner_start], whole[element.inner_end : element.end]
        if whole.startswith(_CDATA_START, element.start):
            paragraph.add_text(html.escape(tags[0].removeprefix(_CDATA_START).removesuffix(_CDATA_END), quote=False))
        elif element.name in kept or not element.inner:
            role = Role.POINT if not element.name else Role.BOUNDARY if is_block else Role.WORD
            add_markup(whole[element.start : element.end], role)
        elif is_block:
            add_markup(tags[0], Role.BOUNDARY)
            add_content(element)
            add_markup(tags[1], Role.BOUNDARY)
        else:
            closing = paragraph.open(tags)
            add_content(element)
            paragraph.html.append(closing)

    root = parse(whole.replace("&", "_"))  # fragments come with HTML's entities, and with bare ampersands
    add_content(root)
    head, tail = whole[len(before) : root.inner_start], whole[root.inner_end : len(whole) - len(after)]
    return "".join(paragraph.html), lambda translation: "".join([head, *paragraph.written(translation), tail])
