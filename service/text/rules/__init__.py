"""What differs by language: a module for each, and the table here. May import `words`."""

from tolka.service.text.rules import english, french, german, italian, romanian, spanish
from tolka.service.text.rules.language import LanguageRules
from tolka.service.text.words import primary_language

__all__ = ["RULES", "LanguageRules", "rules_for"]

RULES = {each.RULES.code: each.RULES for each in (english, french, german, italian, romanian, spanish)}


def rules_for(tag: str) -> LanguageRules:
    code = primary_language(tag)
    return RULES.get(code) or LanguageRules(code)
