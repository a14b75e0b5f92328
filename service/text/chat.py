"""English as it is typed in chats. A model that has not seen it copies it or invents, so it is shown the full words."""

from collections.abc import Iterable

import regex

from tolka.service.text.chunks import Kind, Piece, literal

_CONTRACTIONS = "I'm I've aren't can't couldn't didn't doesn't don't isn't that's wasn't what's won't you're"
_FULL_FORMS = {word.lower().replace("'", ""): word for word in _CONTRACTIONS.split()} | {
    "asap": "as soon as possible",
    "brb": "I will be right back",
    "btw": "by the way",
    "gonna": "going to",
    "idk": "I don't know",
    "imo": "in my opinion",
    "pls": "please",
    "plz": "please",
    "r u": "are you",
    "sry": "sorry",
    "thx": "thanks",
    "tmrw": "tomorrow",
    "u": "you",
    "w/": "with",
    "w/o": "without",
    "wanna": "want to",
}
_SHORT_FORM = regex.compile(rf"(?<!\S)(?i:{'|'.join(_FULL_FORMS)})(?=[.,!?]*+(?!\S))")


def spell_out(pieces: Iterable[Piece]) -> list[Piece]:
    spelled: list[Piece] = []
    for piece in pieces:
        done = 0
        if piece.kind is Kind.TEXT and piece.text == piece.raw and _may_have_short_forms(piece.text):
            for match in _SHORT_FORM.finditer(piece.text):
                if full := _full_form(match):
                    spelled += [literal(piece.text[done : match.start()]), Piece(Kind.TEXT, full, match[0])]
                    done = match.end()
        spelled.append(literal(piece.text[done:]) if done else piece)
    return [piece for piece in spelled if piece.raw]


def _may_have_short_forms(text: str) -> bool:
    """Far quicker than the search."""
    return any(word.rstrip(".,!?") in _FULL_FORMS for word in text.lower().split())


def _full_form(match: regex.Match[str]) -> str | None:
    short = match[0]
    if short == "u" and match.string.endswith("."):
        return None  # where the writer takes care over full stops, it is a letter
    if match.start() == 0 and short.istitle() and len(short) > 1 and (full := _FULL_FORMS.get(short.lower())):
        return full[0].upper() + full[1:]
    return _FULL_FORMS.get(short)  # other capitals make a name or an acronym
