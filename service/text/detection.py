"""Which language a text is in, and which served language to read it as."""

import io
import lzma
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from heapq import nlargest
from operator import itemgetter
from typing import Any

import regex

from tolka.service.messages import Detection, TranslationWarning, WarningKind
from tolka.service.text.formats import Format
from tolka.service.text.rules import RULES, rules_for
from tolka.service.text.sampling import own_words, sample_words
from tolka.service.text.words import has_words, primary_language

_LISTED = 3
# The detector tells apart varieties that share most of their writing, which splits the vote on a short text.
_COUNTED_AS = {"pcm": "en", "wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "hbo": "he", "nn": "no", "nb": "no"}
_NO_LANGUAGE = "zxx"
_DECISIVE_ODDS = 30.0  # against the likeliest served language, before a text is left untranslated
_SHORTEST_JUDGED = 12  # characters, of a paragraph

_CAPITALISED = regex.compile(r"(?<!\w)[\p{Lu}&&\p{Latin}][\w'’-]*", regex.V1)
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Choice:
    language: str
    confidence: float
    warning: TranslationWarning | None = None  # if set, the text is to be returned unchanged


def warm_up() -> None:
    _probabilities("Loading takes most of a second.")


def is_warm() -> bool:
    return bool(_identifier.cache_info().currsize)


def detect(text: str, format: Format = Format.TEXT) -> list[Detection]:
    """The likeliest few languages, best first. A text with no words counts as English, with no confidence."""
    ranked = nlargest(_LISTED, _probabilities(sample_words(text, format)).items(), key=itemgetter(1))
    return [Detection(*found) for found in ranked] or [Detection(max(RULES, key=lambda code: RULES[code].prior), 0.0)]


def choose_source(text: str, format: Format, served_sources: Sequence[str], target: str) -> Choice:
    sample = sample_words(text, format)
    probabilities = _probabilities(sample)
    sources = [source for source in served_sources if source != target] or [*served_sources, target]
    source = max(sources, key=lambda source: (probabilities.get(_label(source), 0.0), rules_for(source).prior))
    label = _label(source)
    if not _rules_out(label, probabilities) or _may_be_names(sample, label):
        return Choice(source, probabilities.get(label, 0.0))

    language, confidence = max(probabilities.items(), key=itemgetter(1))
    if language == _label(target):
        message = "The text is already in the target language, so it was left as it was."
        return Choice(target, confidence, TranslationWarning(WarningKind.ALREADY_TARGET_LANGUAGE, message))
    message = f"The text seems to be in '{language}', which is not served for this target, so it was not translated."
    return Choice(language, confidence, TranslationWarning(WarningKind.UNSERVED_LANGUAGE, message))


def is_plainly_not(paragraph: str, language: str) -> bool:
    if len(paragraph) < _SHORTEST_JUDGED and paragraph.isascii():
        return False
    sample, label = own_words(paragraph), _label(language)
    return _rules_out(label, _probabilities(sample)) and not _may_be_names(sample, label)


def _rules_out(label: str, probabilities: dict[str, float], odds: float = _DECISIVE_ODDS) -> bool:
    # A language that the detector has never heard of cannot be ruled out by it.
    return label in probabilities and max(probabilities.values()) > odds * probabilities[label]


def _may_be_names(sample: str, label: str) -> bool:
    """Whether the verdict rests on capitalised words, as in "Interview with François Hollande"."""
    if sample.isupper():
        return False
    rest = _CAPITALISED.sub("", sample)
    if not has_words(rest):
        return True
    without_names = _probabilities(rest)
    return not _rules_out(label, without_names, odds=2.0)


def _label(tag: str) -> str:
    language = primary_language(tag)
    return _COUNTED_AS.get(language, language)


def _probabilities(sample: str) -> dict[str, float]:
    """Empty if there are no words."""
    if not has_words(sample):
        return {}
    with _loading:
        identifier = _identifier()
    scores: dict[str, float] = dict(identifier.rank(sample))
    scores.pop(_NO_LANGUAGE, None)
    for variety, language in _COUNTED_AS.items():
        scores[language] += scores.pop(variety, 0.0)
    for code in RULES.keys() & scores.keys():  # on a word or two, the detector is close to guessing
        scores[code] *= RULES[code].prior
    total = sum(scores.values()) or 1.0
    return {language: score / total for language, score in scores.items()}


@cache
def _identifier() -> Any:
    """py3langid's own loader unpacks into a temporary file, which a read-only container cannot have."""
    import numpy as np
    from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier

    with lzma.open(MODEL_DIR / MODEL_FILE) as packed:
        unpacked = io.BytesIO()
        shutil.copyfileobj(packed, unpacked)
    unpacked.seek(0)
    with np.load(unpacked) as model:
        weights = model["ptc"], model["pc"], model["classes"].tolist()
        automaton = model["nextmove"].data, model["out_feat"].data
        return LanguageIdentifier(*weights, *automaton, norm_probs=True, tk_row=model["nextmove_row"].data)
