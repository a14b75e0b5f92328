"""The texts in a workbook that its formulas and tables depend on."""

import fnmatch
import html
import re
from collections.abc import Iterable, Iterator

from tolka.service.errors import InvalidRequestError

MAX_WILDCARDS = 200
_NAMED_IN_SHEETS = re.compile(r'<(?:\w+:)?(?:f|formula\d?)\b[^>]*>([^<]*)|<(?:\w+:)?tableColumn\b[^>]*?\sname="([^"]*)')
_WILDCARD = re.compile(r"[*?]")


class Quoted:
    def __init__(self, sheets: Iterable[str]) -> None:
        self._texts = {name.strip().lower() for sheet in sheets for name in _named_in(sheet)}
        criteria = [each for each in self._texts if _WILDCARD.search(each) and any(map(str.isalpha, each))]
        if len(criteria) > MAX_WILDCARDS:
            raise InvalidRequestError(f"The workbook's formulas have over {MAX_WILDCARDS} criteria with wildcards.")
        self._matching = re.compile(
            "|".join(fnmatch.translate(each.replace("[", "[[]")) for each in criteria) or "(?!)"
        )

    def __contains__(self, text: str) -> bool:
        text = text.strip().lower()
        return text in self._texts or bool(self._matching.match(text))


def _named_in(sheet: str) -> Iterator[str]:
    for formula, column in _NAMED_IN_SHEETS.findall(sheet):
        strings = [each.lstrip("<>=") for each in re.findall(r'"([^"]*)"', html.unescape(formula))]
        yield from (html.unescape(column), *strings, *(item for each in strings for item in each.split(",")))
