"""OpenDocument text, whose inline elements nest as HTML's do."""

from collections.abc import Iterator

from tolka.service.text.formats.office.archive import Archive
from tolka.service.text.formats.office.page import Later, Page, Paragraph, Role, Unpacked, replacing
from tolka.service.text.formats.xml_tree import Element

_MANIFEST = "META-INF/manifest.xml"
_PAIRS = ("span", "a", "meta")
_ROLES = {
    **dict.fromkeys(("tab", "line-break", "s"), Role.BOUNDARY),
    **dict.fromkeys(("note", "frame", "custom-shape"), Role.ORNAMENT),
    "annotation": Role.POINT,
}


def unpack(archive: Archive) -> Unpacked:
    page = Page(archive)
    if _MANIFEST in archive.names and "encryption-data" in archive.text(_MANIFEST):
        raise archive.encrypted()
    for part in ("content.xml", *{"styles.xml"}.intersection(archive.names)):  # headers and footers are in the styles
        root = page.read(part)
        page.rewrite(part, root, _inners(root, page))
    return page.unpacked()


def _inners(within: Element, page: Page) -> Iterator[tuple[Element, Later]]:
    for element in within.descendants("p", "h", "tracked-changes"):
        if element.local != "tracked-changes":
            paragraph, nested = Paragraph(), list[tuple[Element, Later]]()
            _add(element, paragraph, nested, page)
            yield (
                element,
                page.paragraph(paragraph, replacing(element.text, element.inner_start, element.inner_end, nested)),
            )


def _add(holder: Element, paragraph: Paragraph, nested: list[tuple[Element, Later]], page: Page) -> None:
    for part in holder.content():
        if isinstance(part, str):
            paragraph.add_text(part.replace(">", "&gt;"))
        elif part.local in _PAIRS and part.inner:
            closing = paragraph.open(part.tags)
            _add(part, paragraph, nested, page)
            paragraph.html.append(closing)
        else:
            nested += (inners := list(_inners(part, page)))
            is_one_space = part.local == "s" and not part.get("text:c")
            role = Role.POINT if is_one_space else _ROLES.get(part.local, Role.WORD if part.inner else Role.POINT)
            paragraph.add(replacing(part.text, part.start, part.end, inners), role)
