"""How good translations are, by sacreBLEU."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

from tolka.service.text.words import UNSPACED_LETTER, primary_language

SIGNIFICANCE = 0.05

logging.getLogger("sacrebleu").setLevel(logging.ERROR)  # its advice is about flags that we do not have


class Score(NamedTuple):
    value: float
    signature: str
    p: float | None  # of a difference from the first system, by a paired bootstrap


def chrf(translations: Sequence[str], references: Sequence[str]) -> float:
    return float(CHRF().corpus_score(translations, [references]).score)


def scores(systems: Sequence[Sequence[str]], references: Sequence[str], language: str) -> list[dict[str, Score]]:
    """`bleu` and `chrf`, for each system."""
    metrics: dict[str, Any] = {"bleu": BLEU(tokenize=_tokeniser(references, language)), "chrf": CHRF()}
    found: list[dict[str, Score]] = [{} for _ in systems]
    for name, metric in metrics.items():
        chances = _chances(systems, references, metric) if len(systems) > 1 else [None]
        for own, system, p in zip(found, systems, chances, strict=True):
            own[name] = Score(metric.corpus_score(system, [references]).score, str(metric.get_signature()), p)
    return found


def most_different(systems: Sequence[Sequence[str]], references: Sequence[str], count: int) -> list[int]:
    """The lines on which the systems' chrF is furthest apart; for one system, those furthest from the reference."""

    def distance(line: int) -> float:
        each = [chrf([system[line]], [references[line]]) for system in systems]
        return (max(each) if len(each) > 1 else 100) - min(each)

    distances = sorted((-distance(line), line) for line in range(len(references)))
    return [line for size, line in distances[:count] if size]


def _tokeniser(references: Sequence[str], language: str) -> str:
    """Words cannot be counted where no spaces part them, and sacreBLEU's own tools for that need dictionaries."""
    if primary_language(language) == "zh":
        return "zh"
    return "char" if 2 * sum(bool(UNSPACED_LETTER.search(each)) for each in references) > len(references) else "13a"


def _chances(systems: Sequence[Sequence[str]], references: Sequence[str], metric: Any) -> list[float | None]:
    named = [(str(number), system) for number, system in enumerate(systems)]
    _, results = PairedTest(named, {"metric": metric}, [references], test_type="bs")()
    found: Any = next(each for name, each in results.items() if name != "System")
    # The test counts only differences that are greater, and so would call two equal systems different.
    return [
        None,
        *(1.0 if system == systems[0] else each.p_value for system, each in zip(systems[1:], found[1:], strict=True)),
    ]
