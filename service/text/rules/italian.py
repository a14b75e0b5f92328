from tolka.service.text.rules.language import LanguageRules
from tolka.service.text.words import word_set

RULES = LanguageRules("it", articles=word_set("il la le l un una"))
