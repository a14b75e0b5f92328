"""Chooses the model for a pair of languages, or two models that meet in English."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from tolka.service.errors import InvalidRequestError, NotFoundError
from tolka.service.languages import PIVOT, Tag, read_tag, same_language
from tolka.service.manifest import LanguageCue, Languages

_REMEMBERED_ROUTES = 4096
_LISTED_LANGUAGES = 12
_LISTED_MODELS = 8


@dataclass(frozen=True, slots=True)
class Hop:
    model: str
    source: LanguageCue
    target: LanguageCue

    def __hash__(self) -> int:
        """Far quicker than the cues' own, and it is asked for each text."""
        return hash((self.model, self.source.tag, self.target.tag))

    @property
    def source_prefix(self) -> tuple[int, ...]:
        return self.target.source_prefix + self.source.source_prefix


class _Side:
    """The languages that one model reads, or those that it writes."""

    def __init__(self, cues: Sequence[LanguageCue], any_script: bool) -> None:
        self.tags = [cue.tag for cue in cues]
        self._any_script = any_script
        self._by_language: dict[str, list[tuple[Tag, LanguageCue]]] = {}
        for cue in cues:
            tag = read_tag(cue.tag)
            self._by_language.setdefault(tag.spoken, []).append((tag, cue))

    def closest(self, wanted: Tag) -> tuple[int, LanguageCue] | None:
        """The cue that fits best, after its distance from what is wanted."""
        # The usual script of a rare language is often unknown or disputed, so its bare code takes what there is.
        any_script = self._any_script or (wanted.script is None and len(wanted.language) == 3)
        fits = [
            (_distance(wanted, tag), cue)
            for tag, cue in self._by_language.get(wanted.spoken, ())
            if any_script or tag.script == wanted.script
        ]
        return min(fits, key=lambda fit: fit[0], default=None)


def _distance(wanted: Tag, offered: Tag) -> int:
    """Another script is worse than another region, which is worse than no region."""
    region = 0 if offered.region == wanted.region else 2 if offered.region else 1
    return 3 * (offered.script != wanted.script) + region


class Router:
    """`models` are in order of preference. Tags are taken as callers write them."""

    def __init__(self, models: Mapping[str, Languages]) -> None:
        # A model of `zh` reads traditional characters too, but a caller who asks for them must not get simplified ones.
        self._models = {
            name: (_Side(languages.sources, any_script=True), _Side(languages.targets, any_script=False))
            for name, languages in models.items()
        }
        self._route = lru_cache(_REMEMBERED_ROUTES)(self._find_route)
        self._sources = lru_cache(_REMEMBERED_ROUTES)(self._find_sources)
        self._pairs: dict[str, tuple[str, ...]] | None = None

    def route(self, source: str, target: str, model: str | None = None) -> tuple[Hop, ...]:
        """One hop, or two through English. A named model takes every hop."""
        names, source_tag, target_tag = self.named(model), read_tag(source), read_tag(target)
        return self._route(source_tag, target_tag, names) or self._refuse(f"from {source_tag} to {target_tag}", names)

    def find(self, source: str, target: str) -> tuple[Hop, ...]:
        """As `route`, but empty where that refuses the pair."""
        return self._route(read_tag(source), read_tag(target), self.named(None))

    def sources(self, target: str, model: str | None = None) -> tuple[str, ...]:
        """The served languages that reach `target`: those that do so directly come first."""
        names, target_tag = self.named(model), read_tag(target)
        return self._sources(target_tag, names) or self._refuse(f"to {target_tag}", names)

    def pairs(self) -> dict[str, tuple[str, ...]]:
        """The targets of each source, pivots included."""
        if self._pairs is None:
            self._pairs = self._find_pairs()
        return dict(self._pairs)

    def named(self, model: str | None) -> tuple[str, ...]:
        """The models that a request may use."""
        if not model:
            return tuple(self._models)
        if model not in self._models:
            served = _shorten(list(self._models), _LISTED_MODELS)
            raise NotFoundError(f"There is no model {model[:96]!r} here. Name none, or one of: {served}.")
        return (model,)

    def _direct(self, source: Tag, target: Tag, names: Iterable[str]) -> Hop | None:
        hops = []
        for name in names:
            reads, writes = self._models[name]
            if (read := reads.closest(source)) and (written := writes.closest(target)):
                hops.append((read[0] + written[0], Hop(name, read[1], written[1])))
        return min(hops, key=lambda hop: hop[0])[1] if hops else None

    def _find_route(self, source: Tag, target: Tag, names: tuple[str, ...]) -> tuple[Hop, ...]:
        if hop := self._direct(source, target, names):
            return (hop,)
        if same_language(str(source), str(target)):
            return ()  # a round trip through English would only reword the text
        first, second = self._direct(source, PIVOT, names), self._direct(PIVOT, target, names)
        return (first, second) if first and second else ()

    def _find_sources(self, target: Tag, names: tuple[str, ...]) -> tuple[str, ...]:
        served = dict.fromkeys(tag for name in names for tag in self._models[name][0].tags)
        hops = {tag: len(self._find_route(read_tag(tag), target, names)) for tag in served}
        return tuple(sorted(filter(hops.get, served), key=hops.__getitem__))

    def _find_pairs(self) -> dict[str, tuple[str, ...]]:
        # Routing each of NLLB's 40,000 pairs would stall the server, so whole lists of targets are joined instead.
        def reached(source: Tag) -> list[str]:
            return [tag for reads, writes in self._models.values() if reads.closest(source) for tag in writes.tags]

        from_pivot = reached(PIVOT)
        forms = {
            tag: ((read := read_tag(tag)).spoken, read.script)
            for sides in self._models.values()
            for side in sides
            for tag in side.tags
        }
        pairs = {}
        for source in dict.fromkeys(tag for reads, _ in self._models.values() for tag in reads.tags):
            targets = reached(read_tag(source))
            if self._direct(read_tag(source), PIVOT, self._models):
                targets += from_pivot
            pairs[source] = tuple(tag for tag in dict.fromkeys(targets) if forms[tag] != forms[source])
        return {source: targets for source, targets in pairs.items() if targets}

    def _refuse(self, pair: str, names: tuple[str, ...]) -> NoReturn:
        offers = [
            f"{_shorten(reads.tags, _LISTED_LANGUAGES)} to {_shorten(writes.tags, _LISTED_LANGUAGES)}"
            for reads, writes in map(self._models.__getitem__, names)
        ]
        served = _shorten(list(dict.fromkeys(offers)), _LISTED_MODELS, "; ")
        who = f"{names[0]} does not translate" if len(names) == 1 else "No model here translates"
        raise InvalidRequestError(f"{who} {pair}. Served: {served}. Ask for one of those, or add a model with --model.")


def _shorten(items: Sequence[str], limit: int, separator: str = ", ") -> str:
    """Errors travel in gRPC's metadata, which has a size limit."""
    return separator.join(items[:limit]) + (f" and {len(items) - limit} more" if len(items) > limit else "")
