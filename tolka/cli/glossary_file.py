"""Reads `--glossary` and `--glossary-dir`. A file is a JSON object, or a table as a spreadsheet saves it."""

import csv
import io
import json
import re
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path

from tolka.cli.files import read_bytes
from tolka.service.errors import InvalidRequestError
from tolka.service.glossaries import NamedGlossary
from tolka.service.languages import normalise_tag, parse_tag, same_language
from tolka.service.text.formats import decoded
from tolka.service.text.protect.glossary import Glossary
from tolka.service.text.rules import rules_for

_FILE_NAME = re.compile(r"([\w-]+)\.([\w-]+)\.([\w-]+)\.\w+")
_SEPARATORS = "\t,;="
_TERM_HEADINGS = ("source", "term")
_TRANSLATION_HEADINGS = ("target", "translation")

Rows = list[tuple[int, list[str]]]
"""The cells of each line that has any, with the line's number."""


def read_glossary(path: Path, source: str | None, target: str) -> dict[str, str]:
    text = decoded(read_bytes(path), path)
    glossary = _from_json(path, text) if path.suffix.lower() == ".json" else _from_table(path, text, source, target)
    if not glossary:
        raise InvalidRequestError(f"The glossary {path} has no terms. Put a term and its translation on each line.")
    return glossary


def read_glossaries(folder: Path) -> tuple[NamedGlossary, ...]:
    """Hidden files are left out, as are those that Kubernetes keeps beside a mounted ConfigMap's."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {folder}: {error.strerror}. Check --glossary-dir.") from None
    return tuple(map(_named, paths))


def _named(path: Path) -> NamedGlossary:
    parts = _FILE_NAME.fullmatch(path.name)
    if not (parts and parse_tag(parts[2]) and parse_tag(parts[3])):
        raise InvalidRequestError(f"{path} does not name its languages. Call it as shop.en.de.csv is.")
    source, target = normalise_tag(parts[2]), normalise_tag(parts[3])
    terms = read_glossary(path, source, target)
    try:
        Glossary(terms, rules_for(source))
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None
    return NamedGlossary(parts[1], source, target, terms, datetime.fromtimestamp(path.stat().st_mtime, UTC))


def _from_json(path: Path, text: str) -> dict[str, str]:
    try:
        terms = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidRequestError(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):  # nested without end, or a number of thousands of digits
        terms = None
    if not isinstance(terms, dict) or not all(isinstance(value, str) for value in terms.values()):
        raise InvalidRequestError(f'The glossary {path} must be one object, such as {{"term": "translation"}}.')
    return terms


def _from_table(path: Path, text: str, source: str | None, target: str) -> dict[str, str]:
    readings = [_entries(_rows(path, text, separator), source, target) for separator in _SEPARATORS]
    rows = min(readings, key=lambda rows: sum(not _is_entry(cells) for _, cells in rows))
    glossary: dict[str, str] = {}
    for line, cells in rows:
        if not _is_entry(cells):
            raise InvalidRequestError(
                f"{path}, line {line}, is not a term and its translation. Give two columns, parted by a tab, comma, "
                'semicolon or equals sign, or head the two that count "source" and "target".'
            )
        term, translation = cells
        if glossary.setdefault(term, translation) != translation:
            raise InvalidRequestError(f"{path}, line {line}, gives an earlier term another translation. Keep one.")
    return glossary


def _rows(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidRequestError(f"{path}, line {reader.line_num}, cannot be read: {error}.") from None
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith(("# ", "sep="))]


def _entries(rows: Rows, source: str | None, target: str) -> Rows:
    """The rows without any title and heading, cut down to the columns that count."""
    below_title = list(dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows))
    if below_title and (columns := _headed_columns(below_title[0][1], source, target)):
        return [(line, [cells[each] for each in columns if each < len(cells)]) for line, cells in below_title[1:]]
    return [(line, [cell for cell in cells if cell]) for line, cells in rows]


def _headed_columns(cells: list[str], source: str | None, target: str) -> tuple[int, int] | None:
    """Where the terms and the translations are, if this row says so by name or by language."""
    terms = [index for index, cell in enumerate(cells) if cell.casefold() in _TERM_HEADINGS]
    translations = [index for index, cell in enumerate(cells) if cell.casefold() in _TRANSLATION_HEADINGS]
    if not (terms and translations):
        tags = {index: cell for index, cell in enumerate(cells) if parse_tag(cell)}
        translations = [index for index, tag in tags.items() if same_language(tag, target)]
        others = [index for index in tags if index not in translations]
        terms = [index for index in others if source is None or same_language(tags[index], source)]
    return (terms[0], translations[0]) if terms and translations else None


def _is_entry(cells: list[str]) -> bool:
    # A quote that is never closed swallows the lines after it.
    return len(cells) == 2 and all(cell and "\n" not in cell for cell in cells)
