import regex

from tolka.service.text.rules.language import LanguageRules, Spelling

# The verbal prefix, and the endings of plurals and comparatives, are set off by a non-joiner and not by a space.
_HALF_SPACE = r"(?<=\bن?می) (?=\p{Arabic})|(?<=\p{Arabic}) (?=(?:ها(?:ی|یی|یم|یت|یش|یمان|یتان|یشان)?|تر(?:ی|ین)?)\b)"
_AFTER_SILENT_H = r"(?<=\p{Arabic}{2}ه) (?=(?:ام|ای|ایم|اید|اند|اش|ی)\b)"

RULES = LanguageRules(
    "fa",
    year_offsets=(-621, -622),
    spellings=(Spelling("\u200c", regex.compile(f"{_HALF_SPACE}|{_AFTER_SILENT_H}")),),
)
