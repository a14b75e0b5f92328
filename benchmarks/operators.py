"""Where a bulk translation's CPU time goes, by onnxruntime's profiler. It runs in process, on one thread.

python -m benchmarks.operators SOURCE [--model google-t5/t5-base] [--beam-size 4]
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.measures import print_header, print_row, read_lines
from tolka import Translator
from tolka.loading import DEFAULT_MODEL
from tolka.service.engine import runtime

SHOWN = 6


def profile(model, lines, beam_size):
    """Each graph's name, with the events of its runs."""
    sessions, open_session = [], runtime.ort.InferenceSession

    def profiled(graph, options, **keywords):
        options.enable_profiling, options.profile_file_prefix = True, str(Path(scratch, graph.stem))
        sessions.append((graph.stem, open_session(graph, options, **keywords)))
        return sessions[-1][1]

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(runtime.ort, "InferenceSession", profiled),
        Translator(model, device="cpu", threads=1, cache_size_mib=0) as translator,
    ):
        translator.translate(lines, "de", source="en", beam_size=beam_size)
        return [(graph, json.loads(Path(session.end_profiling()).read_text())) for graph, session in sessions]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--lines", type=int, default=335)
    arguments = parser.parse_args()
    lines = read_lines(arguments.source, arguments.lines)
    microseconds = Counter()
    for graph, events in profile(arguments.model, lines, arguments.beam_size):
        for event in (event for event in events if event["cat"] == "Node"):
            microseconds[graph, event["args"]["op_name"]] += event["dur"]
    total, largest = microseconds.total(), microseconds.most_common(SHOWN)
    print_header("graph", "operator", "ms a sentence", "share")
    for names, spent in [*largest, (("both", "all others"), total - sum(spent for _, spent in largest))]:
        print_row(*names, f"{spent / 1000 / len(lines):.1f}", f"{spent / total:.0%}")


if __name__ == "__main__":
    main()
