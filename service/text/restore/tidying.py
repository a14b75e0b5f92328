"""Undoing a model's habits with spaces and punctuation, above all at the edges of what it was shown."""

import regex

from tolka.service.text.words import word_set

QUOTES = '"“”'
_ANY_QUOTE = regex.compile(r"[\"“”„«»‹›「」『』]")
_END_OF_QUOTATION = regex.compile(rf"(?r)\D[{QUOTES}]")  # after a digit, the mark stands for inches
_LINE_SPACE = regex.compile(r"[^\S\xa0\u202f]|[\x00-\x1f]")  # French wants its no-break spaces
_FIRST_WORD = regex.compile(r"\p{Lu}\p{Ll}*+(?=[ ,'’])")
# Other words may owe their capital to being a name or, in German, a noun.
_SMALL_WORDS = {
    "de": word_set(
        "aber als am an auch auf aus bei bevor bis da damit dann das dass dem den der die doch ein eine einem einen"
        " einer er es für ich im in mit nach obwohl oder seit so um und von vor während weil wenn wie wir wo zu"
    ),
    "fr": word_set(
        "à alors après au avant avec bien c ce d dans de depuis des du elle en et il ils j je l la le les lorsque"
        " mais nous on ou parce pendant pour puis qu quand que qui si sur un une"
    ),
    "ro": word_set("acest această când că care cu dacă dar de deoarece deşi din după în la o pe pentru sau şi un"),
}


def on_one_line(translation: str) -> str:
    return " ".join(filter(None, _LINE_SPACE.split(translation.strip())))


def tidy_edges(source: str, translation: str, target_language: str, *, is_fragment: bool) -> str:
    if not source.startswith("-"):
        translation = translation.removeprefix("- ")  # a habit learned from subtitles
    if is_fragment:
        translation = _as_fragment(source, translation, target_language)
    if translation and _END_OF_QUOTATION.match(source) and not _ANY_QUOTE.search(translation):
        translation += " »" if target_language == "fr" else source[-1]  # it was opened in an earlier sentence
    return translation


def _as_fragment(source: str, translation: str, language: str) -> str:
    if source[0] not in ",;:":
        translation = translation.lstrip(",;: ")  # the part before it has brought its own
    first = _FIRST_WORD.match(translation)
    if first and source[0].islower() and first[0].lower() in _SMALL_WORDS.get(language, ()) and first[0] not in source:
        translation = translation[0].lower() + translation[1:]
    if not source.rstrip(QUOTES).endswith("."):
        translation = translation.removesuffix(".").rstrip()
        if source[-1] in ",;:" and translation[-1:].isalnum():
            translation += source[-1]
    return translation
