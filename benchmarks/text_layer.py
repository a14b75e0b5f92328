"""What the text layer costs and gains on plain sentences, beside the bare model.

python -m benchmarks.text_layer SOURCE de=REFERENCE [fr=REFERENCE ...]
"""

import argparse
from functools import partial
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from sacrebleu import corpus_bleu

from benchmarks.measures import alternate, print_header, print_row, read_lines, timed
from tolka import Format, Translator
from tolka.local.loading import DEFAULT_MODEL
from tolka.service.pipeline.tries import Outcome, Tries
from tolka.service.quirks import Quirks


class Line(NamedTuple):
    """A segment that goes to the model as it is, and whose answer is not checked."""

    text: str
    size: int = 1


def with_text_layer(translator, lines, to):
    return translator.translate("\n".join(lines), to, source="en").text.split("\n")


def without_text_layer(translator, lines, to):
    async def unchecked(tries, line):
        return Outcome((await tries.model.translate(line.text)).text + "\n")

    (model,) = translator._engines.latest.translator._catalogue.models.values()
    with (
        patch.object(Format, "read", lambda _, text, splitter: list(map(Line, text.split("\n")))),
        patch.object(Tries, "translate", unchecked),
        patch.object(model, "_quirks", Quirks()),  # so it takes no detours either
    ):
        return with_text_layer(translator, lines, to)[:-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("references", nargs="+", help="a language, an equals sign, and a file of translations")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--lines", type=int, help="use only this many lines, evenly spread")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    lines = read_lines(arguments.source, arguments.lines)
    print_header("into", "BLEU, bare", "with the text layer", "its time against bare (range)")
    with Translator(arguments.model, cache_size_mib=0) as translator:
        for to, _, path in (each.partition("=") for each in arguments.references):
            ways = {
                way: partial(timed, partial(way, translator, lines, to))
                for way in (without_text_layer, with_text_layer)
            }
            bare, whole = alternate(ways, arguments.rounds).values()
            scores = (corpus_bleu(runs[0][1], [read_lines(path, arguments.lines)]).score for runs in (bare, whole))
            ratios = sorted(ours[0] / theirs[0] for ours, theirs in zip(whole, bare, strict=True))
            print_row(
                to, *(f"{each:.2f}" for each in scores), f"{median(ratios):.3f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            )


if __name__ == "__main__":
    main()
