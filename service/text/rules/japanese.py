from tolka.service.text.rules.language import LanguageRules, wide_forms

RULES = LanguageRules("ja", spaces_sentences=False, spellings=wide_forms("()?!:"))
