"""Where a translation's CPU time goes, by onnxruntime's profiler. It runs in process, on one thread.

python -m benchmarks.operators SOURCE [--model google-t5/t5-base] [--beam-size 4] [--singly]
"""

import argparse
import gc
import json
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from unittest.mock import patch

from benchmarks.measures import MEASURED_MODEL, print_header, print_row, read_lines, timed
from tolka import Translator
from tolka.service.engine.cpu import c_api


def profile(model, requests, beam_size):
    """The seconds that the requests took, and each graph's events."""
    configure, numbers = c_api.Session.configure, count()

    def with_profile(session, options, threads):
        configure(session, options, threads)
        c_api.call("EnableProfiling", options, bytes(Path(scratch, str(next(numbers)))))

    def work():
        with Translator(model, device="cpu", threads=1, cache_size_mib=0) as translator:
            return timed(
                lambda: [translator.translate(each, "de", source="en", beam_size=beam_size) for each in requests]
            )

    with tempfile.TemporaryDirectory() as scratch, patch.object(c_api.Session, "configure", with_profile):
        seconds, _ = work()
        gc.collect()  # a session writes its profile when it is released
        files = sorted(Path(scratch).iterdir())
        return seconds, {
            graph: json.loads(file.read_text()) for graph, file in zip(("encode", "step"), files, strict=True)
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--lines", type=int, default=335)
    parser.add_argument("--singly", action="store_true", help="one sentence at a time, and not in bulk")
    arguments = parser.parse_args()
    lines = read_lines(arguments.source, arguments.lines)
    seconds, graphs = profile(arguments.model, lines if arguments.singly else [lines], arguments.beam_size)
    microseconds = Counter()
    for graph, events in graphs.items():
        for event in (event for event in events if event["cat"] == "Node"):
            microseconds[graph, event["args"]["op_name"]] += event["dur"]
    microseconds["", "Python, and the profiler itself"] = seconds * 1e6 - microseconds.total()
    print_header("graph", "operator", "ms a line", "share")
    for names, spent in microseconds.most_common():
        print_row(*names, f"{spent / 1000 / len(lines):.2f}", f"{spent / microseconds.total():.0%}")


if __name__ == "__main__":
    main()
