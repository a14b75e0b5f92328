"""Where an English headline, which has no full stop, has run into the text after it. Models tend to drop it.

No one sign is enough, so each capital in mid-sentence gets points for what speaks for and against a new sentence.
"""

from collections.abc import Iterator, Sequence

import regex

from tolka.service.text.words import word_set

_ARTICLES = frozenset({"a", "an", "the"})
_VERBS = word_set("is are was were has have had will would could can may might must should say says")
# No headline ends in one of these, and none of them shows what a text is about.
_LINKS = (_ARTICLES | _VERBS - {"say", "says"}) | word_set(
    "and or but nor as than that which who whom whose what when where while whether if because not both"
    " of in on at to for from by with about against between into like near through under upon within without during"
    " since until toward towards among across around after before via per vs be been being called named said told"
    " his her its their our my your this these those"
)
_PRONOUNS = word_set("i you we he she it they me him us my your our")
# Manuals name buttons and quote messages, which have capitals too. These words show a manual, and those precede a name.
_ORDERS = word_set(
    "choose click configure connect delete enable enter insert install pick please press right-click select tap"
)
_NAMING = word_set("error include includes labeled labelled marked message nested option shows titled use using")
_LABELLED = word_set(
    "appendix button category class column end grade group hepatitis influenza model plan point port section series"
    " server slot team type vitamin"
)
_SURE_OPENERS = word_set("The There These This They It He She We After Although As If When While")
_OPENERS = _SURE_OPENERS | word_set(
    "A An That Those You What Why How But Now Today Meanwhile In For On At By With From Despite Our His Her Their Its"
    " My Your No All Every Another Some Many Most More Several About Almost Nearly Over Up Dozens Hundreds Thousands"
    " Millions One Two Three Four Five Six Seven Eight Nine Ten"
)
_ROLES = ("er", "or", "man", "ent", "ist", "ive", "ary", "al", "ern")  # "striker Ann Reed", "northern Spain"
_QUOTES, _STOPS = "\"'“”‘’()", ",.;:!?"
_SAME_START = 5  # letters: "growers" takes up "growing"

_FEWEST_WORDS, _USUAL_WORDS, _MOST_WORDS = 2, 4, 24
_LEAD_WORDS, _SUBJECT_WORDS = 36, 10
_WINDOW = 600  # characters; keeps the work linear
_ENOUGH_POINTS, _ENOUGH_AFTER_FAILURE = 15, 11
_QUOTED_PHRASE = regex.compile(r'["“][^"”]*+(?<=\w)["”]')
_ATTRIBUTION = regex.compile(r"[^,]++, says? ")
_NAME_IN_COMMAS = regex.compile(r"(?:\p{Lu}[\w-]*+ ?)++[,.]")


def after_headlines(text: str, start: int, end: int) -> Iterator[int]:
    """Offsets, in order, at which what looks like one sentence starts anew."""
    while offset := _best_seam(text[start : min(end, start + _WINDOW)], _ENOUGH_POINTS):
        yield from after_headlines(text, start, start + offset - 1)
        start += offset
        yield start


def after_possible_headline(sentence: str) -> int | None:
    """For a sentence that the model has failed on, where weaker signs will do."""
    return _best_seam(sentence[:_WINDOW], _ENOUGH_AFTER_FAILURE)


def _best_seam(text: str, enough: int) -> int | None:
    words = text.split(" ")
    seams = [
        seam
        for seam in range(_FEWEST_WORDS, len(words) - 2)
        if not words[seam].islower()
        and (seam <= _MOST_WORDS or words[seam] in _SURE_OPENERS)
        and _may_part(words[seam - 1], words[seam])
    ]
    if not seams or words[0].islower():
        return None
    bare = [word.strip(_QUOTES + _STOPS).removesuffix("'s").removesuffix("’s") for word in words]
    points = {seam: _points(words, bare, seam) for seam in seams}
    best = max(points, key=points.__getitem__)
    return len(" ".join(words[:best])) + 1 if points[best] >= enough else None


def _may_part(last: str, first: str) -> bool:
    return (
        last.lower() not in _LINKS
        and last not in _NAMING
        and not (first == "A" and last in _LABELLED)
        and last.rstrip(_QUOTES)[-1:].isalnum()
        and not last.endswith(("'s", "’s"))
        and first.lstrip("\"'“‘")[:1].isupper()
        and first[:2] not in ("I", "I'", "I’")
    )


def _points(words: Sequence[str], bare: Sequence[str], seam: int) -> int:
    head, lead = [word.lower() for word in bare[:seam]], bare[seam : seam + _LEAD_WORDS]
    last, (first, second) = bare[seam - 1], lead[:2]
    topics = _topics(head)
    shared = len(set(topics) & set(_topics(lead)))
    is_label = first == "A" and (second in _LINKS or (second.endswith("s") and not second.endswith("ss")))
    has_verb, rest = not _VERBS.isdisjoint(lead[:_SUBJECT_WORDS]), " ".join(words[seam : seam + _SUBJECT_WORDS])
    signs = (
        (8, first in _OPENERS and not is_label),
        (12, first in _SURE_OPENERS and second.islower() and seam >= _USUAL_WORDS),
        (5, first in _SURE_OPENERS and second.isupper() and has_verb),
        (5, last.islower()),
        (2, second.islower()),
        (2, first.endswith("s") and second.islower()),  # a plural, rather than a name
        (2, has_verb),
        (4, shared >= 1),  # a lead says again what its headline said
        (3, shared >= 2),
        (1, shared >= 3),
        (1, shared >= 4),
        (-3, len(set(topics)) < len(topics)),  # while a headline says nothing twice
        (-8, words[seam - 2].endswith(",")),  # as in "..., says Ann Reed"
        (4, second in _VERBS and _ATTRIBUTION.match(" ".join(words[:seam])) is not None),  # a verb too many
        (-4, first.endswith("day") and first != "Today"),
        (2, first.lower()[:_SAME_START] in topics),
        (-2, not _ARTICLES.isdisjoint(head)),
        (-2, not _PRONOUNS.isdisjoint(head)),
        (-15, head[0] in _ORDERS or head[-1] in _ORDERS),
        (-15, _QUOTED_PHRASE.match(rest) is not None),
        (-2, bare[0] in _OPENERS),
        (-4, seam < _USUAL_WORDS),
        (-3, last.endswith(_ROLES)),
        (-3, _NAME_IN_COMMAS.match(rest) is not None),
    )
    return sum(points for points, seen in signs if seen)


def _topics(words: Sequence[str]) -> list[str]:
    return [word[:_SAME_START] for word in map(str.lower, words) if len(word) > 2 and word not in _LINKS]
