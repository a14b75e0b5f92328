from tolka.service.text.rules.language import LanguageRules, before
from tolka.service.text.words import word_set

RULES = LanguageRules(
    "fr",
    articles=word_set("le la les l un une du au aux"),
    clock_words=("heures", "h"),
    titles=word_set("M Mme Mlle Dr"),
    abbreviations=word_set("M MM Mme Mlle"),
    clause_starts=before("et|mais"),
    small_words=word_set(
        "à alors après au avant avec bien c ce d dans de depuis des du elle en et il ils j je l la le les lorsque"
        " mais nous on ou parce pendant pour puis qu quand que qui si sur un une"
    ),
    closing_quote=" »",
)
