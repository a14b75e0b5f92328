import regex

from tolka.service.text.rules.language import LanguageRules, wide_forms

RULES = LanguageRules(
    "zh",
    clock_words=("点", "點"),
    idioms=regex.compile(r"[\d一二两三四五六七八九][折成]|民[国國]\d"),
    spaces_sentences=False,
    spellings=wide_forms("(),?!;:"),
)
