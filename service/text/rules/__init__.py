"""What differs by language: a module for each, and the table here. May import `words`."""

from dataclasses import replace
from functools import cache

from tolka.service.text.rules import (
    chinese,
    english,
    french,
    german,
    italian,
    japanese,
    persian,
    romanian,
    spanish,
    thai,
    turkish,
)
from tolka.service.text.rules.language import LanguageRules
from tolka.service.text.words import primary_language

__all__ = ["RULES", "LanguageRules", "rules_for"]

_MODULES = chinese, english, french, german, italian, japanese, persian, romanian, spanish, thai, turkish
_WRITTEN_ALIKE = {"yue": "zh", "az": "tr"}

RULES: dict[str, LanguageRules] = {each.RULES.code: each.RULES for each in _MODULES}


@cache
def rules_for(tag: str) -> LanguageRules:
    """For the tags of models, of which there are few."""
    code = primary_language(tag)
    return replace(RULES.get(_WRITTEN_ALIKE.get(code, code)) or LanguageRules(code), code=code, tag=tag)
