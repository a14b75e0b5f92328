"""Reads `--glossary`: a JSON object, or two columns as a spreadsheet or an editor saves them."""

import csv
import io
import json
from pathlib import Path

from tolka.files import read_text
from tolka.service.errors import InvalidRequestError
from tolka.service.languages import parse_tag, same_language

_SEPARATORS = "\t,;="
_HEADERS = {("source", "target"), ("term", "translation"), ("source", "translation"), ("from", "to")}

Rows = list[tuple[int, list[str]]]
"""The cells of each line that has any, with the line's number."""


def read_glossary(path: Path, target_language: str) -> dict[str, str]:
    text = read_text(path)
    glossary = _from_json(path, text) if path.suffix.lower() == ".json" else _from_table(path, text, target_language)
    if not glossary:
        raise InvalidRequestError(f"The glossary {path} has no terms. Put a term and its translation on each line.")
    return glossary


def _from_json(path: Path, text: str) -> dict[str, str]:
    try:
        terms = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidRequestError(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}.") from None
    if not isinstance(terms, dict) or not all(isinstance(value, str) for value in terms.values()):
        raise InvalidRequestError(f'The glossary {path} must be one object, such as {{"term": "translation"}}.')
    return terms


def _from_table(path: Path, text: str, target_language: str) -> dict[str, str]:
    readings = [_rows(path, text, separator) for separator in _SEPARATORS]
    rows = min(readings, key=lambda rows: sum(not _is_entry(cells) for _, cells in rows))
    for line, cells in rows:
        if not _is_entry(cells):
            raise InvalidRequestError(
                f"{path}, line {line}, is not a term and its translation. Give two columns, parted by a tab, comma, "
                "semicolon or equals sign, and quote a cell that holds one."
            )
    if rows and _is_header(*rows[0][1], target_language=target_language):
        del rows[0]
    glossary: dict[str, str] = {}
    for line, (term, translation) in rows:
        if glossary.setdefault(term, translation) != translation:
            raise InvalidRequestError(f"{path}, line {line}, gives an earlier term another translation. Keep one.")
    return glossary


def _rows(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:  # spreadsheets pad rows to the widest that was ever used
                cells.pop()
            if cells and not cells[0].startswith("# "):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise InvalidRequestError(f"{path}, line {reader.line_num}, cannot be read: {error}.") from None
    return rows


def _is_entry(cells: list[str]) -> bool:
    # A quote that is never closed swallows the lines after it.
    return len(cells) == 2 and all(cell and "\n" not in cell for cell in cells)


def _is_header(first: str, second: str, *, target_language: str) -> bool:
    if (first.casefold(), second.casefold()) in _HEADERS:
        return True
    return first != second and all(map(parse_tag, (first, second))) and same_language(second, target_language)
