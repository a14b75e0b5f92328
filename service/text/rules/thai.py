import regex

from tolka.service.text.rules.language import LanguageRules, Spelling

RULES = LanguageRules("th", year_offsets=(543,), spellings=(Spelling("\u0e33", regex.compile("\u0e4d\u0e32")),))
