import regex

from tolka.service.text.rules.language import LanguageRules, wide_forms

RULES = LanguageRules(
    "ja",
    idioms=regex.compile(r"[\d一二三四五六七八九]割|(?:令和|平成|昭和|大正|明治)\w{1,3}年"),
    spaces_sentences=False,
    spellings=wide_forms("()?!:"),
)
