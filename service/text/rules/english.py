import regex

from tolka.service.text.rules.language import LanguageRules, before
from tolka.service.text.words import NUMBER, word_set

# Models learned from texts that convert amounts, and may change a unit but not its number: `3 miles` to `3 km`.
# Many languages spell the wrong units alike.
_AMOUNT = rf"(?<![\w.,]){NUMBER}"
_MAGNITUDE = r"(?: (?:[mb]illion|trillion)|bn?|[mk])?\b"
_AFTER_AMOUNT = r"(?<=\dX?(?:\s\S{1,12}){0,2}[\s-]?)(?<!\p{L})"  # as in "5 millions de dollars", or after a stand-in
_EURO = rf"€|{_AFTER_AMOUNT}eur(?:os?)?\b"
_IMPERIAL = r"feet|foot|ft|inch(?:es)?|yards?|miles?|mph|pounds?|lbs?|ounces?|oz|gallons?|acres?"
_METRIC = r"(?:[ck]?m|k?g)\b(?!['’])|(?:[cz]enti)?m[eè]te?r|kilo|gram|lite?r|he[ck]tar"
_CONFUSIONS = {
    rf"\${_AMOUNT}{_MAGNITUDE}": _EURO,
    rf"£{_AMOUNT}{_MAGNITUDE}": rf"{_EURO}|\$|{_AFTER_AMOUNT}(?:(?:us-)?doll?ar|usd\b)",
    rf"{_AMOUNT}[ -]?(?:{_IMPERIAL})\b": rf"(?<=\dX?(?: de)?[\s-]?)(?:{_METRIC})",
}

RULES = LanguageRules(
    "en",
    articles=word_set("the a an"),
    magnitudes={"bn": 10**9, "mn": 10**6, "tn": 10**12, "lakh": 10**5, "crore": 10**7},
    either_date_order=True,
    prior=4.0,
    titles=word_set("Mr Mrs Ms Mx Miss Dr Prof Professor"),
    offices=word_set(
        "Ambassador Chair Chairman Commissioner Deputy Director Emeritus Justice Mayor Minister President Prime"
        " Secretary Speaker Vice"
    ),
    abbreviations=word_set("Ms Mx Mme Mlle Sen Rep Gov Gen Lt Sgt Capt Col Rev Supt incl excl approx"),
    no_abbreviations=word_set("me no ok OK art ill may miss ore") | set("abcdefghijklmnopqrstuwxyz"),  # "Roe v. Wade"
    open_ends=word_set("a an and at but by for from in of on or that the to with"),
    clause_starts=before(
        "and (?:then|so|we|I|he|she|they|it|when)|but|because|although|whereas",
        "and|or|so|which|while|when|where|that|if",
    ),
    phrase_starts=before("after|at|before|during|for|from|in|on|since|until|with"),
    common_words=word_set("the and of with that this it you your they what have would be going"),
    grows_into=word_set("de fr ro"),
    # "The 80s" and "the 19th" may be spelled out, and "90 minutes" may be an hour and a half.
    rewritten_after_number=regex.compile(
        r"(?i)['’]?s\b|st\b|nd\b|rd\b|th\b|(?<=\b24)/7|(?<=\b(?:15|30|45|60|90))[ -]minute|(?<=\b(?:24|48))[ -]hour"
    ),
    unit_confusions=tuple((regex.compile(f"(?i){a}"), regex.compile(f"(?i){b}")) for a, b in _CONFUSIONS.items()),
)
