"""Tolka, through gRPC with default settings and no cache, beside CTranslate2 at its best setting. Linux only.

python -m benchmarks.compare SOURCE REFERENCE [--to de] [--work greedy beam base opus live single]
"""

import argparse
import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import platformdirs

from benchmarks import peer
from benchmarks.measures import (
    MEASURED_MODEL,
    alternate,
    peak_memory_mb,
    print_header,
    print_row,
    read_lines,
    spread,
    timed,
)
from tests.servers import running_server
from tolka.service.engine.cpus import usable_cpus
from tolka.service.options import Limits

PROMPTS = {"de": "German", "fr": "French", "ro": "Romanian"}
WORK = ("greedy", "beam", "base", "opus", "live", "single")
PEER_BATCHES = {"cpu": (16, 32, 64, 128), "cuda": (128, 256, 512)}


class Contest:
    def __init__(self, arguments):
        self.arguments = arguments
        self.lines, self.references = (read_lines(path, arguments.lines) for path in arguments.corpus)
        if len(self.lines) != len(self.references):
            sys.exit("The two files differ in their number of lines.")
        self.cores = 1 if arguments.device == "cuda" else usable_cpus()
        self.peer_rate = None

    def greedy(self):
        self.peer_rate, ours, theirs = self._bulk("bulk, greedy", self.arguments.model, 1, len(self.lines))
        print_row("peak memory in bulk", f"{ours:.0f} MB", f"{theirs:.0f} MB", f"{ours / theirs:.2f} of it", "", "", "")

    def beam(self):
        self._bulk("bulk, beam 4", self.arguments.model, 4, len(self.lines) // 3)

    def base(self):
        self._bulk("bulk, greedy, t5-base", "google-t5/t5-base", 1, len(self.lines) // 3)

    def opus(self):
        from benchmarks.opus_shape import SENTENCES, contests

        for name, runs, setting in contests(self.arguments.rounds) if self.arguments.device == "cpu" else ():
            name = f"Opus-MT's shape, {name}"
            self._report(name, runs, lambda seconds: f"{SENTENCES / seconds:.1f} sentences/s", setting, scored=False)

    def single(self):
        lines, model = spread(self.lines, 100), self.arguments.model

        def ours():
            return [client.translate(line, self.arguments.to, source="en").text for line in lines]

        def theirs(call):
            return call(peer.one_at_a_time, lines)

        # On some CPUs it is faster with one thread than with all.
        settings = {peer.Setting(1, threads, 1) for threads in (1, self.cores)}
        with self._best_peer(model, settings, theirs) as (setting, call), self._tolka(model) as (_, client):
            runs = alternate({"ours": partial(timed, ours), "theirs": partial(theirs, call)}, self.arguments.rounds)
        self._report("one sentence at a time", runs, lambda seconds: f"{1000 * seconds / len(lines):.0f} ms", setting)

    def live(self):
        if not self.peer_rate:
            self.greedy()
        lines = spread(self.lines, 300)
        arrivals = np.random.default_rng(0).exponential(2 / self.peer_rate, len(lines)).cumsum().tolist()

        def p95(latencies, texts):
            return np.percentile(latencies, 95), texts

        def theirs(call):
            return p95(*call(peer.live, lines, arrivals))

        settings = {peer.Setting(self.cores, 1, 32), peer.Setting(1, self.cores, 32)}
        model = self.arguments.model
        with self._best_peer(model, settings, theirs) as (setting, call), self._tolka(model) as (server, _):
            contenders = {
                "ours": lambda: p95(*asyncio.run(self._arrive(server, lines, arrivals))),
                "theirs": partial(theirs, call),
            }
            runs = alternate(contenders, self.arguments.rounds)
        name = f"p95 latency at {self.peer_rate / 2:.1f} sentences/s"
        self._report(name, runs, lambda seconds: f"{1000 * seconds:.0f} ms", setting)

    async def _arrive(self, server, lines, arrivals):
        from tolka import AsyncClient

        async def ask(line, arrival):
            await asyncio.sleep(began + arrival - time.perf_counter())
            found = await client.translate(line, self.arguments.to, source="en")
            return time.perf_counter() - began - arrival, found.text

        async with AsyncClient(server.grpc_address, retries=0) as client:
            await client.models()
            began = time.perf_counter()
            return zip(*await asyncio.gather(*map(ask, lines, arrivals)), strict=True)

    def _bulk(self, name, model, beam_size, count):
        """Return the peer's sentences a second, and both peaks of memory."""
        lines = spread(self.lines, count)
        requests = [lines[start : start + Limits.max_texts] for start in range(0, len(lines), Limits.max_texts)]

        def ours():
            ask = partial(client.translate, to=self.arguments.to, source="en", beam_size=beam_size, timeout=3600)
            with ThreadPoolExecutor(2) as callers:
                return [each.text for found in callers.map(ask, requests) for each in found]

        def theirs(call):
            return call(peer.bulk, lines, beam_size)

        batches = self.arguments.peer_batch or PEER_BATCHES[self.arguments.device]
        settings = {peer.Setting(self.cores, 1, batch) for batch in batches}
        if not self.arguments.peer_batch:
            settings.add(peer.Setting(1, self.cores, batches[-2]))
        with self._best_peer(model, settings, theirs) as (setting, call), self._tolka(model) as (server, client):
            runs = alternate({"ours": partial(timed, ours), "theirs": partial(theirs, call)}, self.arguments.rounds)
            peaks = peak_memory_mb(server.process.pid), call(peer.peak_mb)
        self._report(name, runs, lambda seconds: f"{len(lines) / seconds:.1f} sentences/s", setting)
        return len(lines) / median(seconds for seconds, _ in runs["theirs"]), *peaks

    def _report(self, name, runs, show, setting, scored=True):
        import sacrebleu

        seconds = {who: [each for each, _ in results] for who, results in runs.items()}
        ratios = sorted(theirs / ours for ours, theirs in zip(seconds["ours"], seconds["theirs"], strict=True))
        texts = [list(results[0][1]) for results in runs.values()]
        references = [spread(self.references, len(texts[0]))]
        print_row(
            f"{name} ({len(texts[0])} lines)",
            *(show(median(each)) for each in seconds.values()),
            f"{median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})",
            *(f"{sacrebleu.corpus_bleu(each, references).score:.2f}" if scored else "none" for each in texts),
            setting,
        )

    @contextmanager
    def _tolka(self, model):
        from tolka import Client
        from tolka.local.bundle_cache import cached_bundle
        from tolka.service.manifest import precision_for

        device = self.arguments.device
        bundle = self.arguments.bundle if model == self.arguments.model else None
        bundle = bundle or cached_bundle(model, device, precision_for(device), partial(print, file=sys.stderr))
        with (
            running_server("--model", bundle, "--device", device, "--cache-size=0") as server,
            Client(server.grpc_address) as client,
        ):
            client.translate("This warms it up.", self.arguments.to, source="en")
            yield server, client

    def _peer(self, model, setting):
        from huggingface_hub import hf_hub_download

        folder = peer.convert(model, platformdirs.user_cache_path("tolka-benchmarks") / model.replace("/", "--"))
        prefix = f"translate English to {PROMPTS[self.arguments.to]}: "
        return peer.running_peer(folder, hf_hub_download(model, "spiece.model"), prefix, self.arguments.device, setting)

    @contextmanager
    def _best_peer(self, model, settings, run):
        """Try each setting on the work itself, and keep the fastest."""
        trials = dict.fromkeys(sorted(settings), 0.0)
        for setting in trials if len(trials) > 1 else ():
            with self._peer(model, setting) as call:
                trials[setting] = run(call)[0]
            print(f"CTranslate2 with {setting}: {trials[setting]:.2f} s", file=sys.stderr)
        best = min(trials, key=trials.get)
        with self._peer(model, best) as call:
            yield best, call


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", nargs=2, type=Path, help="English sentences, and their references, line by line")
    parser.add_argument("--to", choices=PROMPTS, default="de")
    parser.add_argument("--work", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--model", default=MEASURED_MODEL, help="a T5 model's id")
    parser.add_argument("--bundle", type=Path, help="that model's bundle, if not the cached one")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--lines", type=int, help="use only this many lines, evenly spread")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-batch", type=int, nargs="+", help="CTranslate2's batch sizes to try in bulk")
    arguments = parser.parse_args()
    contest = Contest(arguments)
    print_header("work", "Tolka", "CTranslate2", "ratio (range)", "Tolka's BLEU", "its BLEU", "its setting")
    for name in arguments.work:
        getattr(contest, name)()


if __name__ == "__main__":
    main()
