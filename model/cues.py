"""Builds the tokens that name a model's languages, and reads `languages.json`, in which a user states them."""

import re
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tolka.model.files import Files, Json
from tolka.service.errors import InvalidRequestError, SetupError
from tolka.service.languages import normalise_tag, parse_tag
from tolka.service.manifest import LanguageCue, Languages
from tolka.service.tokenizer import Tokenizer

LANGUAGES_FILE = "languages.json"
TARGET_TOKEN = re.compile(r">>(\w+)<<")  # Marian's
_EXAMPLE = '{"sources": ["de"], "targets": ["en"]}'


class _Statement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sources: list[str] = Field(min_length=1)
    targets: list[str] | dict[str, str] = Field(min_length=1)  # or each with the text that leads its sentences


def by_tag(tokens: Mapping[str, int]) -> dict[str, int]:
    """A model's own language codes -> our tags. Of two that mean the same, `cmn_Hans` is surer than `cmn`."""
    tagged: dict[str, int] = {}
    for code in sorted(tokens, key=len, reverse=True):
        if tag := parse_tag(code):
            tagged.setdefault(str(tag), tokens[code])
    return dict(sorted(tagged.items()))


def prompted(tag: str, prompt: str, tokenizer: Tokenizer) -> LanguageCue:
    """A target that is chosen by text, or by one special token, before the sentence."""
    token = tokenizer.special_tokens().get(prompt)
    return LanguageCue(tag=tag, source_prefix=tuple(tokenizer.encode(prompt)) if token is None else (token,))


def settle_languages(files: Files, known: Languages, tokenizer: Tokenizer, statement: Json | None = None) -> Languages:
    """What `statement` or the user's file says, if anything; otherwise what the checkpoint is `known` to translate."""
    if not statement and not files.find(LANGUAGES_FILE):
        if known.sources and known.targets:
            return known
        raise SetupError(
            f"The checkpoint {files.name} does not say which languages it translates. "
            f"Put a {LANGUAGES_FILE} in its folder, such as {_EXAMPLE}."
        )
    try:
        stated = _Statement.model_validate(statement or files.json(LANGUAGES_FILE))
        sources = _select(stated.sources, known.sources, "source", files)
        if isinstance(stated.targets, dict):
            for text in stated.targets.values():
                if TARGET_TOKEN.fullmatch(text) and text not in tokenizer.special_tokens():
                    raise SetupError(f"The checkpoint {files.name} has no token {text}. Choose another token or model.")
            targets = tuple(prompted(normalise_tag(tag), text, tokenizer) for tag, text in stated.targets.items())
        else:
            targets = _select(stated.targets, known.targets, "target", files)
    except (ValidationError, InvalidRequestError) as error:
        raise SetupError(f"The {LANGUAGES_FILE} of {files.name} is not valid. Write it like {_EXAMPLE}.") from error
    if len({(cue.source_prefix, cue.target_prefix) for cue in targets}) < len(targets):
        raise SetupError(
            f"The {LANGUAGES_FILE} of {files.name} has targets that the model cannot tell apart. "
            'Give each its prompt, as in "targets": {"de": "to German: ", "fr": "to French: "}.'
        )
    return Languages(sources=sources, targets=targets)


def _select(tags: Sequence[str], known: Sequence[LanguageCue], side: str, files: Files) -> tuple[LanguageCue, ...]:
    cues = {cue.tag: cue for cue in known}
    wanted = dict.fromkeys(map(normalise_tag, tags))
    missing = [tag for tag in wanted if tag not in cues]
    if missing and any(cue.source_prefix or cue.target_prefix for cue in known):
        raise SetupError(
            f"The checkpoint {files.name} has no token or prompt for the {side} language {missing[0]}. "
            f"Take it out of {LANGUAGES_FILE}, or give a target its prompt there."
        )
    return tuple(cues.get(tag) or LanguageCue(tag=tag) for tag in wanted)
