"""Glossaries that a server loads at start, and that a request calls by name."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from tolka.service.errors import InvalidRequestError, NotFoundError
from tolka.service.languages import same_language


class NamedGlossary(NamedTuple):
    """One file. Several may share a name, each for its own pair of languages."""

    name: str
    source: str
    target: str
    terms: Mapping[str, str]
    saved: datetime

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.source}.{self.target}"

    def serves(self, source: str | None, target: str) -> bool:
        return same_language(self.target, target) and (not source or same_language(self.source, source))


def called(glossaries: Sequence[NamedGlossary], name: str) -> list[NamedGlossary]:
    if not (found := [each for each in glossaries if name in (each.name, each.full_name)]):
        raise NotFoundError(f"There is no glossary {name[:64]!r} here. A server loads them from --glossary-dir.")
    return found


def chosen(glossaries: Sequence[NamedGlossary], names: str, source: str | None, target: str) -> list[NamedGlossary]:
    """Those for these languages, the weakest first. `names` are parted by commas, and the first has the last word."""
    found: list[NamedGlossary] = []
    for name in reversed(dict.fromkeys(names.split(","))):
        named = called(glossaries, name)
        if not (fitting := [each for each in named if each.serves(source, target)]):
            pairs = ", ".join(f"{each.source} to {each.target}" for each in named)
            raise InvalidRequestError(f"The glossary {name!r} is not for these languages. It has {pairs}.")
        found += sorted(fitting, key=lambda each: each.target.lower() == target.lower())  # `pt-BR` over `pt`
    return found


def terms_of(glossaries: Sequence[NamedGlossary], source: str | None = None) -> dict[str, str]:
    return dict(term for each in glossaries if each.serves(source, each.target) for term in each.terms.items())
