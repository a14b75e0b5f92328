from tolka.service.text.rules.language import LanguageRules, wide_forms

RULES = LanguageRules("zh", clock_words=("点", "點"), spaces_sentences=False, spellings=wide_forms("(),?!;:"))
