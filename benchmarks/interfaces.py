"""What each interface and each format costs, on one sentence and on a long document, and how soon a server answers.

python -m benchmarks.interfaces SOURCE
"""

import argparse
import html
import re
import subprocess
from functools import partial
from statistics import median

from benchmarks.measures import MEASURED_MODEL, alternate, print_header, print_row, read_lines, spread, timed
from tests.servers import TOLKA, running_server
from tolka import Client, Translator

LANGUAGES = {"to": "de", "source": "en"}


def documents(lines):
    """The same sentences in each format. In HTML and Markdown, every other one has a word in bold."""

    def emphasised(escape, before, after):
        bold = partial(re.sub, r"(?<= )[a-z]{5,}(?= )", rf"{before}\g<0>{after}", count=1)
        return [escape(line) if number % 2 else bold(escape(line)) for number, line in enumerate(lines)]

    def cue(number, line):
        minutes, seconds = divmod(number, 60)
        return f"{number + 1}\n00:{minutes:02}:{seconds:02},000 --> 00:{minutes:02}:{seconds:02},900\n{line}\n"

    return {
        "text": "\n\n".join(lines),
        "html": "\n".join(f"<p>{line}</p>" for line in emphasised(partial(html.escape, quote=False), "<b>", "</b>")),
        "markdown": "\n\n".join(emphasised(str, "**", "**")),
        "subtitles": "\n".join(cue(*each) for each in enumerate(lines)),
    }


def compare(title, ways, singles, document, rounds):
    """`ways` are functions of a list of lines. The first is the yardstick."""

    def one_by_one(way):
        return timed(lambda: [way([line]) for line in singles])[0] / len(singles)

    short = alternate({name: partial(one_by_one, way) for name, way in ways.items()}, rounds)
    long = alternate({name: lambda way=way: timed(lambda: way(document))[0] for name, way in ways.items()}, rounds)
    print_header(title, "one sentence", "ratio", f"{len(document)} sentences", "ratio")
    for name in ways:
        cells = []
        for runs in (short, long):
            ratio = median(ours / first for ours, first in zip(runs[name], next(iter(runs.values())), strict=True))
            cells += [f"{1000 * median(runs[name]):.0f} ms", f"{ratio:.2f}"]
        print_row(name, *cells)
    print()


def first_answer(model):
    with running_server("--model", model, until="listening") as server, Client(server.grpc_address) as client:
        yield client.translate("The house is wonderful.", **LANGUAGES)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    document = read_lines(arguments.source, 150)
    measure = partial(compare, singles=spread(document, 12), document=document, rounds=arguments.rounds)

    def command(*flags, lines):
        line = [*TOLKA, "translate", "--from=en", "--to=de", *flags]
        subprocess.run(line, input="\n".join(lines), encoding="utf-8", capture_output=True, check=True)

    with (
        Translator(arguments.model, cache_size_mib=0) as translator,
        running_server("--model", arguments.model, "--cache-size=0") as server,
        Client(server.grpc_address) as client,
    ):
        interfaces = {
            "gRPC": lambda lines: client.translate("\n".join(lines), **LANGUAGES),
            "gRPC stream": lambda lines: list(client.stream("\n".join(lines), **LANGUAGES)),
            "HTTP": lambda lines: server.http("/translate", {"q": "\n".join(lines), "source": "en", "target": "de"}),
            "`tolka.Translator`": lambda lines: translator.translate("\n".join(lines), **LANGUAGES),
        }
        measure("interface", interfaces)
        commands = {
            "`tolka translate --server`": lambda lines: command("--server", server.grpc_address, lines=lines),
            "`tolka translate`": lambda lines: command("--model", arguments.model, lines=lines),
        }
        measure("with Python's start", commands, singles=document[:1])
        formats = {
            name: lambda lines, name=name: client.translate(documents(lines)[name], format=name, **LANGUAGES)
            for name in documents([])
        }
        measure("format", formats)

    starts = []
    for _ in range(5):
        answers = first_answer(arguments.model)
        starts.append(timed(partial(next, answers))[0])
        answers.close()
    print(f"From `tolka serve` to the first answer: {median(starts):.2f} s ({min(starts):.2f} to {max(starts):.2f})")


if __name__ == "__main__":
    main()
