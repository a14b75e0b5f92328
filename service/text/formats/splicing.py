"""A file is changed only where it must be, by edits at offsets, so that all else comes back as it was."""

from collections.abc import Iterable
from typing import NamedTuple

from tolka.service.errors import InvalidRequestError
from tolka.service.text.document import Document


class Edit(NamedTuple):
    start: int
    end: int
    parts: Document


def spliced(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> Document:
    document: Document = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        document += [text[start : edit.start], *edit.parts]
        start = edit.end
    return [*document, text[start:end]]


def malformed(kind: str, line: int, cause: str) -> InvalidRequestError:
    return InvalidRequestError(f"The {kind} is malformed at line {line}: {cause}.")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def space_before(text: str, offset: int) -> str:
    """From the last line end on, so that what is added beside a thing is indented as that is."""
    before = text[max(0, offset - 200) : offset]
    space = before[len(before.rstrip()) :]
    return space[max(0, space.rfind("\r\n") if "\r\n" in space else space.rfind("\n")) :]
