"""What the text layer loses: articles sent as one paragraph, and tags around names.

python -m benchmarks.texts SOURCE REFERENCE ARTICLES
"""

import argparse
import html
import re
from itertools import groupby
from operator import itemgetter

from sacrebleu import corpus_bleu

from benchmarks.measures import MEASURED_MODEL, print_header, print_row, read_lines, spread
from tests.servers import running_server
from tolka import Client

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*\b")


def bleu(translations, references):
    return corpus_bleu(translations, [references]).score


def articles_as_paragraphs(translate, lines, references, labels):
    rows = zip(labels, lines, translate(lines), references, strict=True)
    articles = {label: list(zip(*group, strict=True))[1:] for label, group in groupby(rows, itemgetter(0))}
    sources, by_line, expected = zip(*(map(" ".join, columns) for columns in articles.values()), strict=True)
    whole = translate(list(sources))
    print_header("article", "BLEU, line by line", "as one paragraph")
    print_row(f"all {len(articles)}", f"{bleu(by_line, expected):.2f}", f"{bleu(whole, expected):.2f}")
    for label, apart, together, reference in zip(articles, by_line, whole, expected, strict=True):
        scores = bleu([apart], [reference]), bleu([together], [reference])
        if abs(scores[0] - scores[1]) > 1:
            print_row(label, *(f"{score:.2f}" for score in scores))
    print()


def tagged_names(translate, lines, references):
    """A name is a run of capitalised words that the reference has too. Each set takes other lines or other names."""
    found = [
        names
        for line, reference in zip(lines, references, strict=True)
        if (names := [name for name in NAME.finditer(line) if re.search(rf"\b{name[0]}\b", reference)])
    ]
    sets = {
        "first name, lines evenly spread": [names[0] for names in spread(found, 200)],
        "last name, first lines": [names[-1] for names in found[:200]],
        "last name, last lines": [names[-1] for names in found[-200:]],
    }
    print_header("names in bold", "tag holds just that name", "BLEU against plain text", "the others")
    for label, names in sets.items():
        pages = translate(list(map(in_bold, names)), format="html")
        held = [" ".join(re.findall("<b>(.*?)</b>", page)) for page in pages]
        # German adds an s for the genitive.
        others = [
            f"{name[0]}: {words}"
            for name, words in zip(names, held, strict=True)
            if words not in (name[0], f"{name[0]}s")
        ]
        untagged = [html.unescape(re.sub("</?b>", "", page)) for page in pages]
        score = bleu(untagged, translate([name.string for name in names]))
        print_row(label, f"{len(names) - len(others)} of {len(names)}", f"{score:.1f}", "; ".join(others))


def in_bold(name):
    before, after = (
        html.escape(part, quote=False) for part in (name.string[: name.start()], name.string[name.end() :])
    )
    return f"{before}<b>{name[0]}</b>{after}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("reference", help="their translations")
    parser.add_argument("articles", help="for each line, the name of its article")
    parser.add_argument("--to", default="de")
    parser.add_argument("--model", default=MEASURED_MODEL)
    arguments = parser.parse_args()
    lines, references, labels = map(read_lines, (arguments.source, arguments.reference, arguments.articles))
    with (
        running_server("--model", arguments.model, f"--max-texts={len(lines)}") as server,
        Client(server.grpc_address) as client,
    ):

        def translate(texts, **options):
            return [each.text for each in client.translate(texts, arguments.to, source="en", **options)]

        articles_as_paragraphs(translate, lines, references, labels)
        tagged_names(translate, lines, references)


if __name__ == "__main__":
    main()
