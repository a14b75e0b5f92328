from tolka.service.text.rules.language import LanguageRules

RULES = LanguageRules("tr", capitals={ord("i"): "İ"}, small_letters={ord("I"): "ı"})
