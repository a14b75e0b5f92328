"""DOCX, PPTX and XLSX. All three cut a paragraph into runs, each with its whole format."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tolka.service.text.formats.office.archive import Archive
from tolka.service.text.formats.office.page import Later, Page, Paragraph, Role, Unpacked, replacing
from tolka.service.text.formats.office.quoted import Quoted
from tolka.service.text.formats.xml_tree import Element

_PARTS = re.compile(
    r"(?:word/(?:document|header|footer|footnotes|endnotes|comments)|ppt/(?:slides/slide|notesSlides/notesSlide)"
    r"|xl/(?:sharedStrings|comments|comments/comment|drawings/drawing|worksheets/sheet)"
    r"|(?:word|ppt|xl)/(?:charts/chart|diagrams/(?:data|drawing)))\d*\.xml"
)
_PARAGRAPHS = ("p", "si", "is", "text")
_MARGINS = tuple(f"{pages}{edge}" for pages in ("odd", "even", "first") for edge in ("Header", "Footer"))
_WRAPPERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo")
_ROLES = {
    **dict.fromkeys(("br", "cr", "tab", "ptab", "pPr", "endParaRPr", "rPh", "phoneticPr"), Role.BOUNDARY),
    **dict.fromkeys(("drawing", "pict", "AlternateContent", "footnoteReference", "endnoteReference"), Role.ORNAMENT),
    **dict.fromkeys(("footnoteRef", "endnoteRef", "annotationRef"), Role.BOUNDARY),
    **dict.fromkeys(
        ("fld", "fldSimple", "sym", "oMath", "oMathPara", "m", "object", "sdt", "noBreakHyphen"), Role.WORD
    ),
}
# Proofing marks cut a sentence into runs that look the same.
_UNSEEN = re.compile(
    r'<w:(?:lang|noProof)\b[^>]*>|\s(?:lang|altLang|dirty|err|smtClean|noProof)="[^"]*"|</?\w+:rPr\s*/?>'
)
_FILLED_BY_WORD = re.compile(r":(?:dataBinding|dropDownList|comboBox|date|citation|checkbox)\b")
_MARGIN_CODE = re.compile(r'(&amp;(?:(?:"|&quot;).*?(?:"|&quot;)|K\w{6}|\d+|&amp;|\w))')


class _Atom(NamedTuple):
    """One child of a run, or anything else in a paragraph."""

    element: Element
    run: Element | None = None

    @property
    def properties(self) -> str:
        found = self.run and self.run.child("rPr")
        return found.outer if found else ""

    @property
    def look(self) -> str:
        return _UNSEEN.sub("", self.properties).removeprefix("<a:rPr").rstrip("/>")

    @property
    def xml(self) -> str:
        return self.element.outer.join(self.around())

    def around_text(self) -> tuple[str, str]:
        name = self.element.name
        opening, closing = self.around()
        spaces = "" if name == "a:t" else ' xml:space="preserve"'
        return f"{opening}<{name}{spaces}>", f"</{name}>{closing}"

    def around(self) -> tuple[str, str]:
        return (self.run.tags[0] + self.properties, self.run.tags[1]) if self.run else ("", "")


def unpack(archive: Archive) -> Unpacked:
    page = Page(archive)
    if not (parts := list(filter(_PARTS.fullmatch, archive.names))) and "[Content_Types].xml" not in archive.names:
        raise archive.damaged()
    sheets = {
        name: archive.text(name) for name in archive.names if re.fullmatch(r"xl/(?:worksheets|tables)/\w+\.xml", name)
    }
    reader = _Reader(page, Quoted(sheets.values()))
    for part in parts:
        if part not in sheets or re.search(r"<(?:\w+:)?(?:is|headerFooter)\b", sheets[part]):
            root = page.read(part)
            page.rewrite(part, root, reader.inners(root))
    return page.unpacked()


class _Reader:
    def __init__(self, page: Page, kept: Quoted) -> None:
        self._page, self._kept = page, kept
        self._open_fields = 0

    def inners(self, within: Element) -> Iterator[tuple[Element, Later]]:
        for element in within.descendants(*_PARAGRAPHS, *_MARGINS):
            yield element, self._margin(element) if element.local in _MARGINS else self._paragraph(element)

    def _paragraph(self, element: Element) -> Later:
        nested: list[tuple[Element, Later]] = []
        texts = [each for each in _all_atoms(element) if each.element.local == "t"]
        if element.local != "p" and html.unescape("".join(each.element.inner for each in texts)) in self._kept:
            return lambda: element.inner
        lengths = Counter[str]()
        for atom in texts:
            lengths[atom.look] += len(atom.element.inner)
        usual = max(texts, key=lambda each: lengths[each.look], default=None)
        paragraph = Paragraph()
        self._add(list(_atoms(element)), paragraph, usual.look if usual else "", nested)
        unchanged = replacing(element.text, element.inner_start, element.inner_end, nested)
        return self._page.paragraph(paragraph, unchanged, usual.around_text() if usual else ("", ""))

    def _add(self, atoms: list[_Atom], paragraph: Paragraph, usual: str, nested: list[tuple[Element, Later]]) -> None:
        look, closing = usual, ""
        following = 0
        for number, atom in enumerate(atoms):
            if number < following:
                continue
            link = None if self._open_fields else _link_field(atoms, number)
            element, role = atom.element, Role.WORD if link else self._role(atom.element)
            is_text = element.local == "t" and not self._open_fields and not element.children
            if role is not Role.POINT and (wanted := atom.look if is_text else usual) != look:
                paragraph.html.append(closing)
                look, closing = wanted, "" if wanted == usual else paragraph.open(atom.around_text(), is_style=True)
            if is_text:
                paragraph.add_text(element.inner.replace(">", "&gt;"))
            elif link:
                first, last = link
                end = paragraph.open(("".join(each.xml for each in atoms[number:first]), atoms[last].xml))
                self._add(atoms[first:last], paragraph, usual, nested)
                paragraph.html.append(end)
                following = last + 1
            elif not self._open_fields and (content := _wrapped(element)):
                text = element.text
                end = paragraph.open((text[element.start : content.inner_start], text[content.inner_end : element.end]))
                self._add(list(_atoms(content)), paragraph, usual, nested)
                paragraph.html.append(end)
            else:
                nested += (inners := list(self.inners(element)))
                paragraph.add(_within(atom.around(), replacing(element.text, element.start, element.end, inners)), role)
        paragraph.html.append(closing)

    def _role(self, element: Element) -> Role:
        """The pieces of a field are neighbours, and so move as one word."""
        self._open_fields += (kind := _field_mark(element)) == "begin"
        is_in_field, self._open_fields = self._open_fields > 0, max(0, self._open_fields - (kind == "end"))
        if element.local in ("t", *_WRAPPERS) or (is_in_field and element.local != "pPr"):
            return Role.WORD
        return _ROLES.get(element.local, Role.POINT)

    def _margin(self, element: Element) -> Later:
        """A sheet's header or footer, in which codes such as `&P` stand for fields and formats."""
        paragraph = Paragraph()
        for number, piece in enumerate(_MARGIN_CODE.split(element.inner)):
            if number % 2:
                paragraph.add(piece.__str__, Role.WORD if piece[-1] in "PNDTFAZ" else Role.BOUNDARY)
            else:
                paragraph.add_text(piece)
        return self._page.paragraph(paragraph, lambda: element.inner)


def _field_mark(element: Element) -> str:
    return element.get(f"{element.name}Type") if element.local == "fldChar" else ""


def _link_field(atoms: list[_Atom], start: int) -> tuple[int, int] | None:
    """If a link that is written as a field starts here: where its words start and end."""
    if _field_mark(atoms[start].element) != "begin":
        return None
    marks = list(islice((at for at in range(start + 1, len(atoms)) if _field_mark(atoms[at].element)), 2))
    if [_field_mark(atoms[at].element) for at in marks] != ["separate", "end"]:
        return None
    code = "".join(each.element.inner for each in atoms[start : marks[0]] if each.element.local == "instrText")
    return (marks[0] + 1, marks[1]) if code.lstrip().startswith("HYPERLINK") else None


def _atoms(holder: Element) -> Iterator[_Atom]:
    for child in holder.children:
        if child.local == "r" and (inner := [each for each in child.children if each.local != "rPr"]):
            for each in inner:  # a reading aid goes with the characters that it explains
                base = each.child("rubyBase") if each.local == "ruby" else None
                yield from _atoms(base) if base else [_Atom(each, child)]
        else:
            yield _Atom(child)


def _all_atoms(holder: Element) -> Iterator[_Atom]:
    for atom in _atoms(holder):
        yield from _all_atoms(content) if (content := _wrapped(atom.element)) else [atom]


def _wrapped(element: Element) -> Element | None:
    """What holds its runs, if they are part of the sentence around it."""
    if element.local == "sdt":
        properties = element.child("sdtPr")
        content = None if properties and _FILLED_BY_WORD.search(properties.inner) else element.child("sdtContent")
    else:
        is_link = element.local == "fldSimple" and "HYPERLINK" in element.tags[0]
        content = element if is_link or element.local in _WRAPPERS else None
    return content if content and content.inner else None


def _within(tags: tuple[str, str], inner: Later) -> Later:
    return lambda: inner().join(tags)
