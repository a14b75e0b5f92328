"""What `tolka translate` takes for a catalogue, a site and a document, beside the same sentences as plain text.

python -m benchmarks.files SOURCE [--messages 5000]
"""

import argparse
import html
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measures import MEASURED_MODEL, alternate, print_header, print_row, read_lines, timed
from tests.servers import TOLKA, running_server
from tests.service.text.formats.office.documents import docx, run

SENTENCES_PER_PAGE = 10  # of the site; a page of the document holds 25


def write_files(folder, lines):
    """One sentence in ten has a word in bold, and a link to a heading ends each page of the site."""

    def parts(number, line):
        words = line.split(" ")
        is_bold = number % 10 == 0 and len(words) > 4 and words[2].isalpha()
        return (" ".join(words[:2]) + " ", words[2], " " + " ".join(words[3:])) if is_bold else (line, "", "")

    cut = [parts(*each) for each in enumerate(lines)]
    (folder / "site").mkdir(parents=True)
    (folder / "plain.txt").write_text("\n".join(lines))
    quoted = partial(json.dumps, ensure_ascii=False)
    entries = (f'msgctxt "{number}"\nmsgid {quoted(line)}\nmsgstr ""\n' for number, line in enumerate(lines))
    (folder / "catalogue.pot").write_text("\n".join(entries))
    for start in range(0, len(lines), SENTENCES_PER_PAGE):
        page = (f"{a}**{bold}**{b}" if bold else a for a, bold, b in cut[start : start + SENTENCES_PER_PAGE])
        (folder / f"site/{start}.md").write_text("\n\n".join(["# 1", *page, "[2](0.md#1)\n"]))
    escaped = ([html.escape(part, quote=False) for part in each] for each in cut)
    paragraphs = (run(a) + run(bold, "<w:b/>") + run(b) if bold else run(a) for a, bold, b in escaped)
    (folder / "document.docx").write_bytes(docx(*paragraphs))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line; they are repeated as needed")
    parser.add_argument("--messages", type=int, default=5000)
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    lines = read_lines(arguments.source)
    print_header("sentences", "file", "seconds", "against plain text (range)")
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_server("--model", arguments.model, "--cache-size=0") as server,
    ):

        def seconds_for(file):
            output = f"{tempfile.mkdtemp(dir=scratch)}/"
            flags = "--from=en", "--to=de", "--server", server.grpc_address, "--file", file, "--output", output
            return timed(partial(subprocess.run, [*TOLKA, "translate", *flags], capture_output=True, check=True))[0]

        for count in (arguments.messages // 10, arguments.messages):
            write_files(folder := Path(scratch, str(count)), [lines[number % len(lines)] for number in range(count)])
            names = "plain.txt", "catalogue.pot", "site", "document.docx"
            runs = alternate({name: partial(seconds_for, folder / name) for name in names}, arguments.rounds)
            for name, seconds in runs.items():
                ratios = sorted(each / plain for each, plain in zip(seconds, runs["plain.txt"], strict=True))
                print_row(
                    count, name, f"{median(seconds):.1f}", f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
                )


if __name__ == "__main__":
    main()
