"""The model to take for each pair of languages, as `recommended.toml` lists them."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import chain, permutations
from typing import Any

from tolka.service.errors import InvalidRequestError
from tolka.service.languages import PIVOT, normalise_tag
from tolka.service.manifest import LanguageCue, Languages, Manifest
from tolka.service.pipeline.routing import Hop, Router

_ENGLISH = str(PIVOT)
_TABLE = tomllib.loads(files(__package__).joinpath("recommended.toml").read_text("utf-8"))
_REMEDY = "See `tolka models` for the pairs, or name a model with --model."


@dataclass(frozen=True)
class Recommendation:
    name: str
    licence: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    # As a `languages.json`. It keeps a model of many languages from taking pairs that another does better.
    stated_languages: dict[str, Any] | None = field(default=None, compare=False)

    def licence_given(self, manifest: Manifest | None) -> str:
        """The model card's, once there is a bundle to tell it."""
        return manifest.origin.licence if manifest and manifest.origin.licence != "unknown" else self.licence


def _opus(suffix: str, sources: list[str], targets: list[str] | dict[str, str]) -> Recommendation:
    opus, stated = _TABLE["opus"], {"sources": sources, "targets": targets}
    return Recommendation(opus["prefix"] + suffix, opus["licence"], tuple(sources), tuple(targets), stated)


DEFAULT = Recommendation(
    _TABLE["default"]["model"], _TABLE["default"]["licence"], (_ENGLISH,), tuple(_TABLE["default"]["targets"])
)
RECOMMENDED = {
    each.name: each
    for each in (
        DEFAULT,
        *(_opus(suffix, [_ENGLISH], targets) for suffix, targets in _TABLE["opus"]["from_english"].items()),
        *(_opus(suffix, sources, [_ENGLISH]) for suffix, sources in _TABLE["opus"]["to_english"].items()),
    )
}


def route(source: str, target: str) -> tuple[Recommendation, ...]:
    """One model, two that meet in English, or none."""
    return tuple(RECOMMENDED[hop.model] for hop in _router().find(source, target))


def require_route(source: str, target: str) -> tuple[Recommendation, ...]:
    if found := route(source, target):
        return found
    raise InvalidRequestError(
        f"Tolka knows no model from {normalise_tag(source)} to {normalise_tag(target)}. {_REMEDY}"
    )


def is_known(language: str) -> bool:
    return normalise_tag(language) == _ENGLISH or bool(route(language, _ENGLISH) or route(_ENGLISH, language))


def routes(source: str | None, target: str | None) -> dict[tuple[str, str], tuple[Recommendation, ...]]:
    """Every pair with this source and target. With neither, the pairs that need one model."""
    if source and target:
        return {(normalise_tag(source), normalise_tag(target)): require_route(source, target)}
    if source:
        pairs = [(normalise_tag(source), tag) for each in RECOMMENDED.values() for tag in each.targets]
    elif target:
        pairs = [(tag, normalise_tag(target)) for each in RECOMMENDED.values() for tag in each.sources]
    else:
        pairs = [(a, b) for each in RECOMMENDED.values() for a in each.sources for b in each.targets]
    if found := {pair: models for pair in sorted(set(pairs)) if (models := route(*pair))}:
        return found
    side = f"from {pairs[0][0]}" if source else f"to {pairs[0][1]}"
    raise InvalidRequestError(f"Tolka knows no model {side}. {_REMEDY}")


def for_languages(languages: Iterable[str]) -> tuple[Recommendation, ...]:
    """The models for the pairs among these, each with the languages that it is needed for."""
    tags = list(dict.fromkeys(map(normalise_tag, languages)))
    if len(tags) == 1:
        raise InvalidRequestError("--languages needs two languages or more, such as en,de.")
    found = {pair: hops for pair in permutations(tags, 2) if (hops := _router().find(*pair))}
    for tag in sorted(tags, key=is_known):
        if not any(tag in pair for pair in found):
            raise InvalidRequestError(f"Tolka knows no model between {tag} and the other languages given. {_REMEDY}")
    by_model: dict[str, list[Hop]] = {}
    for hop in chain(*found.values()):
        by_model.setdefault(hop.model, []).append(hop)
    return tuple(
        replace(
            RECOMMENDED[name],
            sources=tuple(sorted({hop.source.tag for hop in hops})),
            targets=tuple(sorted({hop.target.tag for hop in hops})),
        )
        for name, hops in by_model.items()
    )


@cache
def _router() -> Router:
    def cues(tags: Sequence[str]) -> tuple[LanguageCue, ...]:
        return tuple(LanguageCue(tag=tag) for tag in tags)

    return Router(
        {name: Languages(sources=cues(each.sources), targets=cues(each.targets)) for name, each in RECOMMENDED.items()}
    )
