from tolka.service.text.rules.language import LanguageRules, before
from tolka.service.text.words import word_set

RULES = LanguageRules(
    "ro",
    articles=word_set("un"),
    clause_starts=before("și|dar"),
    small_words=word_set(
        "acest această când că care cu dacă dar de deoarece deşi din după în la o pe pentru sau şi un"
    ),
)
