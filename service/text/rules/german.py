import regex

from tolka.service.text.rules.language import LanguageRules, before
from tolka.service.text.words import word_set

RULES = LanguageRules(
    "de",
    articles=word_set("der die das den dem des ein eine einen einem einer eines am im ins vom zum zur"),
    idioms=regex.compile(
        r"\b(?:halb|(?:drei)?viertel) (?:\d\d?|eins|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn|elf|zwölf)\b"
    ),
    titles=word_set("Dr Prof"),
    clause_starts=before("und|aber|oder"),
    small_words=word_set(
        "aber als am an auch auf aus bei bevor bis da damit dann das dass dem den der die doch ein eine einem einen"
        " einer er es für ich im in mit nach obwohl oder seit so um und von vor während weil wenn wie wir wo zu"
    ),
)
