from tolka.service.text.rules.language import LanguageRules, before
from tolka.service.text.words import word_set

RULES = LanguageRules(
    "es",
    articles=word_set("el la los las un una"),
    either_decimal=True,
    clause_starts=before("y|pero"),
)
