"""The most lines a second that one server process can feed: through gRPC, with a pool that replays recorded steps.

All else is real, so this is the cost of Python for each line, and the ceiling on any machine with many cores or a GPU.

python -m benchmarks.ceiling SOURCE [--model MODEL] [--beam-size 4]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
from numba import njit

from benchmarks.measures import MEASURED_MODEL, print_header, print_row, read_lines, timed
from tests.servers import running_server
from tolka import Client, Translator
from tolka.service.engine.cpu.backend import CpuBackend
from tolka.service.options import Limits

_new_pool = CpuBackend.new_pool


@njit(nogil=True)
def _append(hashes, tokens, positions):
    for row, position in enumerate(positions):
        hashes[row, position + 1] = hashes[row, position] * 0x5851F42D4C957F2D + tokens[row] + 1


@njit(nogil=True)
def _replay(hashes, tokens, positions, known, all_ids, all_scores, ids, scores):
    """Like a real step, it is one call, which lets go of the interpreter's lock."""
    _append(hashes, tokens, positions)
    for row, position in enumerate(positions):
        place = np.searchsorted(known, hashes[row, position + 1])
        ids[row], scores[row] = all_ids[place], all_scores[place]


class Fingerprints:
    """A pool that keeps, for each row and position, a hash of the source and of the tokens up to there."""

    def __init__(self, backend, bundle, worker):
        self.real = _new_pool(backend, bundle, worker)
        self.rows = self.real.rows
        self._hashes = np.zeros((self.rows, 1 + bundle.manifest.shape.max_target_tokens), np.int64)

    def write_sources(self, first_row, sources):
        for row, source in enumerate(sources, first_row):
            self._hashes[row, 0] = hash(tuple(source))

    def copy_rows(self, copies):
        for each in copies:
            self._hashes[each.destination] = self._hashes[each.origin]


class Recorder(Fingerprints):
    def __init__(self, steps, *arguments):
        super().__init__(*arguments)
        self._steps = steps

    def write_sources(self, first_row, sources):
        super().write_sources(first_row, sources)
        self.real.write_sources(first_row, sources)

    def copy_rows(self, copies):
        super().copy_rows(copies)
        self.real.copy_rows(copies)

    def step(self, tokens, positions, source_lengths):
        ids, scores = self.real.step(tokens, positions, source_lengths)
        _append(self._hashes, tokens, positions)
        self._steps.append((self._hashes[np.arange(len(tokens)), positions + 1], ids.copy(), scores.copy()))
        return ids, scores


class Player(Fingerprints):
    def __init__(self, recording, *arguments):
        super().__init__(*arguments)
        self._recording = recording
        self._ids, self._scores = (each[: self.rows].copy() for each in recording[1:])

    def step(self, tokens, positions, source_lengths):
        _replay(self._hashes, tokens, positions, *self._recording, self._ids, self._scores)
        return self._ids[: len(tokens)], self._scores[: len(tokens)]


def pools_from(make):
    return patch.object(CpuBackend, "new_pool", lambda *arguments: make(*arguments))


def record(model, lines, beam_size, path):
    steps = []
    with pools_from(partial(Recorder, steps)), Translator(model, device="cpu", cache_size_mib=0) as translator:
        texts = [each.text for each in translator.translate(lines, "de", source="en", beam_size=beam_size)]
    hashes, ids, scores = map(np.concatenate, zip(*steps, strict=True))
    order = hashes.argsort()
    np.savez(path, hashes[order], ids[order], scores[order])
    return texts


def serve(path, *arguments):
    from tolka.cli.main import main as tolka

    sys.argv[1:] = arguments
    with pools_from(partial(Player, list(np.load(path).values()))):
        tolka()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="English sentences, one a line")
    parser.add_argument("--model", default=MEASURED_MODEL)
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    lines = read_lines(arguments.source)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "steps.npz")
        expected = record(arguments.model, lines, arguments.beam_size, path)
        program = sys.executable, "-c", "import sys, benchmarks.ceiling as c; c.serve(*sys.argv[1:])", str(path)
        flags = "--model", arguments.model, "--device=cpu", "--cache-size=0", "--max-queue-seconds=600"
        with running_server(*flags, program=program) as server, Client(server.grpc_address) as client:
            ask = partial(client.translate, to="de", source="en", beam_size=arguments.beam_size)
            print_header("lines in a request", "callers", "lines a second (range)")
            for size, callers in ((Limits.max_texts, 2), (1, 32)):
                requests = [lines[start : start + size] for start in range(0, len(lines), size)]
                with ThreadPoolExecutor(callers) as threads:
                    runs = [timed(partial(_all, threads, ask, requests)) for _ in range(arguments.rounds)]
                assert all(texts == expected for _, texts in runs)
                rates = sorted(len(lines) / seconds for seconds, _ in runs)
                print_row(size, callers, f"{median(rates):.0f} ({rates[0]:.0f} to {rates[-1]:.0f})")


def _all(threads, ask, requests):
    return [each.text for found in threads.map(ask, requests) for each in found]


if __name__ == "__main__":
    main()
