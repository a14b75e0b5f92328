"""Text as the model should read it: no invisible characters, single spaces, common forms of rare punctuation."""

import unicodedata
from collections.abc import Iterable

import regex

from tolka.service.text.budget import current_budget
from tolka.service.text.chunks import Chunk, Kind, literal, space
from tolka.service.text.document import Vocabulary

_PLAIN_FORMS = {
    **dict.fromkeys("‘’‚ʼ", "'"),
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("‐‑–—", "-"),
    "…": "...",
}
_UNUSUAL = regex.compile(
    r"(?P<space>\s{2,}|[^\S ])"
    # Joiners mean something in emoji and in Arabic and Indic scripts, but not after these letters.
    r"|(?P<invisible>[\xad\u200b\u200e\u200f\u2060\ufeff]+|(?<=[\p{Latin}\p{Cyrillic}\p{Greek}])[\u200c\u200d]+)"
    r"|(?P<letters>\p{L}[\u0300-\u036f\u3099\u309a]{1,30}|[\ufb00-\ufb06])"
    rf"|[{''.join(_PLAIN_FORMS)}]"
)


def fold(chunks: Iterable[Chunk], vocabulary: Vocabulary) -> list[Chunk]:
    folded: list[Chunk] = []
    for chunk in chunks:
        text = chunk.text
        if chunk.kind is not Kind.TEXT or (text.isascii() and text.isprintable() and "  " not in text):
            folded.append(chunk)
        elif text != chunk.raw:  # an entity or an escape, which cannot be cut
            match = _UNUSUAL.fullmatch(text)
            folded.append(_fold_match(match, vocabulary)._replace(raw=chunk.raw) if match else chunk)
        else:
            done = 0
            for match in _UNUSUAL.finditer(text):
                if (replacement := _fold_match(match, vocabulary)) != literal(match[0]):
                    folded += [literal(text[done : match.start()]), replacement]
                    current_budget().fit(len(folded))
                    done = match.end()
            folded.append(literal(text[done:]))
    return [chunk for chunk in folded if chunk.raw]


def _fold_match(match: regex.Match[str], vocabulary: Vocabulary) -> Chunk:
    raw = match[0]
    if match.lastgroup == "space":
        return space(raw)
    if match.lastgroup == "invisible":
        return Chunk(Kind.TEXT, "", raw)
    if match.lastgroup == "letters":
        return Chunk(Kind.TEXT, unicodedata.normalize("NFKC", raw), raw)
    return Chunk(Kind.TEXT, raw if vocabulary.can_spell(raw) else _PLAIN_FORMS[raw], raw)
