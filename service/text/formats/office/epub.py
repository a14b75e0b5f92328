"""EPUB: its pages, its tables of contents, and its title, description and language."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from tolka.service.text.formats.office.archive import Archive
from tolka.service.text.formats.office.page import Later, Page, Unpacked
from tolka.service.text.formats.xml_tree import Element

_ENCRYPTION = "META-INF/encryption.xml"


def unpack(archive: Archive) -> Unpacked:
    page = Page(archive)
    # Fonts are often listed there too, and are only copied.
    listed = page.read(_ENCRYPTION).descendants("CipherReference") if _ENCRYPTION in archive.names else ()
    encrypted = {unquote(each.get("URI")) for each in listed}
    for path in {each.get("full-path"): None for each in page.read("META-INF/container.xml").descendants("rootfile")}:
        package = page.read(path)
        page.rewrite(path, package, _labels(package, page, "title", "description", "language"))
        kinds = {each.get("href"): each.get("media-type") for each in package.descendants("item")}
        for address, kind in kinds.items():
            part = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(address)))
            if kind in ("application/xhtml+xml", "application/x-dtbncx+xml") and part in encrypted:
                raise archive.encrypted()
            if kind == "application/xhtml+xml":
                page.replace(part, page.block(archive.text(part).replace("\f", " ")))
            elif kind == "application/x-dtbncx+xml":
                page.rewrite(part, contents := page.read(part), _labels(contents, page, "text"))
    return page.unpacked()


def _labels(root: Element, page: Page, *names: str) -> Iterator[tuple[Element, Later]]:
    for element in root.descendants(*names):
        if element.inner and not element.children:
            yield element, page.language() if element.local == "language" else page.block(element.inner)
