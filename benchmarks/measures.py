"""Measuring on a noisy machine."""

import re
import time
from pathlib import Path

MEASURED_MODEL = "google-t5/t5-small"  # the published figures are for this one, whatever the default is


def peak_memory_mb(process):
    """The most that a Linux process has had resident, mapped files included."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e6


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def alternate(contenders, rounds):
    """Each contender's results. They take turns, and the order turns round, so that drift favours none."""
    results = {name: [] for name in contenders}
    for number in range(rounds):
        for name in reversed(contenders) if number % 2 else contenders:
            results[name].append(contenders[name]())
    return results


def read_lines(path, count=None):
    """A corpus's lines, or `count` of them, evenly spread."""
    lines = Path(path).read_text("utf-8-sig").removesuffix("\n").split("\n")
    return spread(lines, count)


def spread(lines, count):
    return lines if not count or count >= len(lines) else [lines[i * len(lines) // count] for i in range(count)]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
