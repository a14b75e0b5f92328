"""XLIFF 1.2 and 2.0. A source with no target gets one, in a state that asks for review."""

import re
from collections.abc import Iterator

from tolka.service.errors import InvalidRequestError
from tolka.service.text.chunks import Kind
from tolka.service.text.document import Document
from tolka.service.text.formats.catalogues.inline import Content
from tolka.service.text.formats.catalogues.message import Messages
from tolka.service.text.formats.splicing import Edit, space_before, spliced
from tolka.service.text.formats.xml_tree import Element, declare_utf8, parse
from tolka.service.text.units import Splitter
from tolka.service.text.words import primary_language

_UNTRANSLATED = ("new", "needs-translation", "initial")  # with these, a copy of the source is no translation
_HALVES = ("bpt", "ept", "bx", "ex", "it", "sc", "ec", "sm", "em")
_INDENTED = re.compile(r"(?<=\S)[ \t]*\r?\n[ \t]+(?=\S)")


def read(text: str, splitter: Splitter) -> Document:
    root, edits = parse(text, "XLIFF"), declare_utf8(text)
    if root.local != "xliff":
        raise InvalidRequestError("The XML is not XLIFF: its root is not <xliff>. Name another format.")
    is_first_version = root.get("version").startswith("1")
    attribute, tag = "target-language" if is_first_version else "trgLang", splitter.target_tag
    for holder in root.descendants("file") if is_first_version else [root]:
        units = list(_units(holder))
        if tag and primary_language(stated := holder.get(attribute)) != primary_language(tag):
            if stated and any(map(_is_translated, units)):
                raise InvalidRequestError(f"The XLIFF has translations into {stated[:16]!r}. Give one with none.")
            edits.append(holder.set(attribute, tag))
        edits += [edit for unit in units if not _is_translated(unit) for edit in _target(unit, Messages(splitter))]
    return spliced(text, edits)


def _units(holder: Element, is_open: bool = True) -> Iterator[Element]:
    for child in holder.children:
        is_wanted = child.get("translate") == "yes" or (is_open and child.get("translate") != "no")
        if child.local not in ("trans-unit", "segment"):
            yield from _units(child, is_wanted) if child.local in ("file", "body", "group", "unit") else ()
        elif is_wanted and child.child("source"):
            yield child


def _is_translated(unit: Element) -> bool:
    source, target = unit.child("source"), unit.child("target")
    if not source or not target or not target.inner.strip():
        return False
    return target.inner != source.inner or (target.get("state") or unit.get("state")) not in _UNTRANSLATED


def _target(unit: Element, messages: Messages) -> Iterator[Edit]:
    source, old = unit.child("seg-source") or unit.child("source"), unit.child("target")
    assert source
    content, name = Content(source, _kind_of), source.name.removesuffix(source.local) + "target"
    is_spaced = "preserve" in (unit.get("xml:space"), source.get("xml:space"))
    parts = content.translated(messages, content.text if is_spaced else _INDENTED.sub(" ", content.text))
    opening = re.sub(r"""\s(?:state|xml:lang)\s*=\s*["'][^"']*.|\s*/?>$""", "", old.tags[0]) if old else f"<{name}"
    if unit.local == "segment":
        yield unit.set("state", "translated")  # the next state is `reviewed`
    else:
        opening += ' state="needs-review-translation"'
    element = [f"{opening}>", *parts, f"</{name}>"]
    yield (
        Edit(old.start, old.end, element)
        if old
        else Edit(source.end, source.end, [space_before(unit.text, source.start), *element])
    )


def _kind_of(element: Element) -> Kind:
    if element.local in ("g", "pc", "mrk") and element.get("translate") != "no" and element.get("mtype") != "protected":
        return Kind.OPEN
    is_half = element.local in _HALVES or element.get("id").startswith(("START_", "CLOSE_"))  # Angular's
    return Kind.ORDERED_SPAN if is_half or element.get("equiv").startswith(("START_", "CLOSE_")) else Kind.SPAN
