"""Puts a Tolka server under load and prints how it behaves. It starts its own, on loopback.

Arrivals are open-loop: they follow a Poisson process, and do not slow down when the server does.
"""

import argparse
import asyncio
import io
import math
import random
import statistics
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import aiohttp
import grpc
import psutil

from benchmarks.worst_requests import Ask, worst_requests
from tests.servers import PATIENCE_SECONDS, Server, running_server
from tolka.protos.translator_pb2 import TranslateRequest
from tolka.protos.translator_pb2_grpc import TranslatorStub
from tolka.service.engine.cpus import usable_cpus
from tolka.service.options import MIB, Limits

_CALM_SENTENCES_PER_CPU = 128  # in flight: a full batch, and as many again waiting
_PROBE_SENTENCES = 20
_LONGEST_CANCEL_SECONDS = 0.5
_LARGE_REQUEST_SENTENCES = 500
_ABANDONED_REQUESTS = 4
_IDLE_CORES = 0.1
_SAMPLE_SECONDS = 0.2
_CACHE_SECONDS = 5
_PROBE_SECONDS = 0.01
_MOST_ADDED_MB, _LONGEST_PROBE_MS = 100, 100


class Outcome(NamedTuple):
    status: str
    sentences: int
    began: float  # when it was due
    sent: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began


class Load:
    """The callers of one server, and a watch on its process."""

    def __init__(self, channel: grpc.aio.Channel, process: psutil.Process, options: argparse.Namespace) -> None:
        self._stub, self._process, self._options = TranslatorStub(channel), process, options
        self._random = random.Random(0)
        self._sentences = [line for line in options.corpus.read_text("utf-8").splitlines() if line.strip()]
        if not self._sentences:
            raise SystemExit(f"{options.corpus} has no sentences.")
        # Shuffled, so that a phase's speed does not depend on which articles it meets.
        self._supply = cycle(self._random.sample(self._sentences, len(self._sentences)))

    async def call(
        self, sentences: int, deadline_seconds: float = PATIENCE_SECONDS, due: float | None = None, cancel: bool = False
    ) -> Outcome:
        """Time counts from when the call was `due`, so a generator that falls behind hides no delay."""
        sent, status = time.monotonic(), "OK"
        call = self._stub.Translate(self._request(list(islice(self._supply, sentences))), timeout=deadline_seconds)
        try:
            async with asyncio.timeout(self._random.uniform(0, _LONGEST_CANCEL_SECONDS) if cancel else None):
                await call
        except TimeoutError:
            status = "CANCELLED"
        except grpc.aio.AioRpcError as error:
            status = error.code().name
        return Outcome(status, sentences, due or sent, sent, time.monotonic())

    async def answers(self) -> list[str]:
        """The translations of the corpus's first sentences."""
        reply = await self._stub.Translate(self._request(self._sentences[:_PROBE_SENTENCES]), timeout=PATIENCE_SECONDS)
        return [translation.text for translation in reply.translations]

    async def calm(self) -> list[Outcome]:
        """Finds the capacity, with just enough callers to keep the batch full. Each waits for its last answer."""
        size, outcomes = self._options.sentences, []
        end = time.monotonic() + self._options.calm_seconds

        async def caller() -> None:
            while time.monotonic() < end and len(outcomes) < self._options.max_requests:
                outcomes.append(await self.call(size))
                if outcomes[-1].status != "OK":
                    return  # one caller too many for this server's queue

        in_flight = self._options.calm_in_flight or _CALM_SENTENCES_PER_CPU * usable_cpus()
        await asyncio.gather(*(caller() for _ in range(math.ceil(in_flight / size))))
        return outcomes

    async def offer(self, sentences_per_second: float, cancelled_share: float = 0) -> list[Outcome]:
        options, outcomes = self._options, []

        async def arrive(due: float) -> None:
            cancel = self._random.random() < cancelled_share
            outcomes.append(await self.call(options.sentences, options.deadline, due, cancel))

        due = time.monotonic()
        end = due + options.seconds
        async with asyncio.TaskGroup() as calls:
            for _ in range(options.max_requests):
                due += self._random.expovariate(sentences_per_second / options.sentences)
                if max(due, time.monotonic()) > end:
                    break
                await asyncio.sleep(due - time.monotonic())
                calls.create_task(arrive(due))
        return outcomes

    @asynccontextmanager
    async def watching_memory(self) -> AsyncIterator[list[float]]:
        """Yields a list that fills with the server's resident memory, in MiB."""
        samples = []

        async def watch() -> None:
            while True:
                samples.append(self._process.memory_info().rss / MIB)
                await asyncio.sleep(_SAMPLE_SECONDS)

        watcher = asyncio.create_task(watch())
        try:
            yield samples
        finally:
            watcher.cancel()

    async def seconds_until_idle(self) -> float:
        """Until the start of the first interval in which the server uses next to no CPU."""
        began = time.monotonic()
        self._process.cpu_percent()
        while (waited := time.monotonic() - began) < PATIENCE_SECONDS:
            await asyncio.sleep(_SAMPLE_SECONDS)
            if self._process.cpu_percent() <= 100 * _IDLE_CORES:
                return waited
        return math.inf

    def _request(self, texts: list[str]) -> TranslateRequest:
        return TranslateRequest(texts=texts, source_language=self._options.source, target_language=self._options.target)


async def overload(load: Load, options: argparse.Namespace) -> None:
    """Find the calm throughput, then offer a multiple of it."""
    before = await load.answers()
    capacity, calm_peak = await _measure_calm(load)
    own_cpu = psutil.Process()
    own_cpu.cpu_percent()
    async with load.watching_memory() as memory:
        outcomes = await load.offer(options.multiple * capacity)
    offered = sum(outcome.sentences for outcome in outcomes) / options.seconds
    _show("offered", f"{offered / capacity:.1f} times capacity for {options.seconds:g} s")
    lateness = _percentiles(outcome.sent - outcome.began for outcome in outcomes)
    _show("the generator", f"used {own_cpu.cpu_percent() / 100:.2f} cores; late by {lateness}")
    _show("requests", _statuses(outcomes))
    _show("completed", f"{_throughput(outcomes):.1f} sentences/s, {_throughput(outcomes) / capacity:.0%} of calm")
    _show("time to answer", _latency(outcomes, "OK"))
    _show("time to refuse", _latency(outcomes, "RESOURCE_EXHAUSTED"))
    _show("peak memory", f"{max(memory):.0f} MiB, {max(memory) / calm_peak:.2f} times calm")
    _show("same answers afterwards", await load.answers() == before)


async def soak(load: Load, options: argparse.Namespace) -> None:
    """Offer a steady load in which some callers hang up, and follow memory."""
    before = await load.answers()
    capacity, _ = await _measure_calm(load)
    async with load.watching_memory() as memory:
        outcomes = await load.offer(options.multiple * capacity, options.cancelled_share)
    _show("requests", _statuses(outcomes))
    minutes = min(math.ceil(options.seconds / 60), len(memory))
    for minute in range(minutes):
        samples = memory[len(memory) * minute // minutes : len(memory) * (minute + 1) // minutes]
        _show(f"memory in minute {minute + 1}", f"median {statistics.median(samples):.0f} MiB, peak {max(samples):.0f}")
    _show("same answers afterwards", await load.answers() == before)


async def fairness(load: Load, options: argparse.Namespace) -> None:
    """Send single sentences during a large request. Then let large requests' deadlines pass."""
    await load.answers()  # the first call pays for the connection
    running, singles = asyncio.create_task(load.call(_LARGE_REQUEST_SENTENCES)), []
    while not (await asyncio.wait([running], timeout=_SAMPLE_SECONDS))[0]:
        singles.append(await load.call(1))
    large = running.result()
    _show(f"{large.sentences} sentences", f"{large.seconds:.2f} s, {large.status}")
    _show("single sentences meanwhile", f"{_statuses(singles)}; {_latency(singles, 'OK')}")
    if shares := [single.seconds / large.seconds for single in singles if single.status == "OK"]:
        _show("as a share of its time", f"median {statistics.median(shares):.1%}, worst {max(shares):.1%}")

    abandoned = [load.call(_LARGE_REQUEST_SENTENCES, large.seconds / 4) for _ in range(_ABANDONED_REQUESTS)]
    _show("with deadlines too short", _statuses(await asyncio.gather(*abandoned)))
    _show("CPU idle after", f"{await load.seconds_until_idle():.1f} s")


def limits(options: argparse.Namespace) -> None:
    """Send the costliest requests that we know, and watch memory and the health check. Fails past 100 MB or ms."""
    worst_mb = worst_ms = 0.0
    for name, ask in worst_requests(options.source, options.target, options.size).items():
        if options.only and not any(part in name for part in options.only):
            continue
        with _server(options) as server:  # a new one, since memory that an earlier request freed would hide this one's
            added_mb, probe_ms, outcome = asyncio.run(_watch(server, ask, options))
        _show(name, f"{added_mb:4.0f} MB, health {probe_ms:4.0f} ms; {outcome}")
        worst_mb, worst_ms = max(worst_mb, added_mb), max(worst_ms, probe_ms)
    _show("worst", f"{worst_mb:4.0f} MB, health {worst_ms:4.0f} ms")
    if worst_mb > _MOST_ADDED_MB or worst_ms > _LONGEST_PROBE_MS:
        raise SystemExit(f"A request went past {_MOST_ADDED_MB} MB or {_LONGEST_PROBE_MS} ms.")


async def _watch(server: Server, ask: Ask, options: argparse.Namespace) -> tuple[float, float, str]:
    """The peak that a request adds to resident memory, the slowest health check meanwhile, and how it ended.

    Its rows of the KV pool count. What it leaves in the sentence cache, which has a limit of its own, is named apart.
    """
    process = psutil.Process(server.process.pid)
    async with aiohttp.ClientSession(server.http_url) as http, _channel(server) as channel:

        async def send() -> str:
            try:
                async with asyncio.timeout(options.patience):
                    if isinstance(ask.body, TranslateRequest):
                        await TranslatorStub(channel).Translate(ask.body)
                        return "OK"
                    headers = {"Content-Type": ask.content_type}
                    async with http.post(ask.path, data=io.BytesIO(ask.body), headers=headers) as reply:
                        if not reply.ok:
                            return f"{reply.status} {str(*(await reply.json()).values())[:60]}"
                        return f"OK, {sum([len(part) async for part in reply.content.iter_any()]) / 1e6:.1f} MB"
            except TimeoutError:
                return "hung up"
            except grpc.aio.AioRpcError as error:
                return f"{error.code().name} {str(error.details())[:60]}"

        for format in ("markdown", "html"):  # what is loaded on first use is no request's own
            first = {"q": "The *house* is 5 years old.", "source": "auto", "target": options.target, "format": format}
            (await http.post("/translate", json=first)).release()
        before = peak = process.memory_info().rss
        added, cached, counted = 0.0, 0.0, time.monotonic()
        began, slowest, sending = time.monotonic(), 0.0, asyncio.create_task(send())
        while not sending.done():
            asked = time.monotonic()
            probe = asyncio.ensure_future(http.get("/health"))
            while not (await asyncio.wait([probe], timeout=_PROBE_SECONDS))[0]:
                peak = max(peak, process.memory_info().rss)
            probe.result().release()
            slowest, peak = max(slowest, time.monotonic() - asked), max(peak, process.memory_info().rss)
            if time.monotonic() > counted + _CACHE_SECONDS or sending.done():
                counted, cached = time.monotonic(), await asyncio.to_thread(server.metric, "tolka_cache_size_bytes")
            added, peak = max(added, peak - before - cached), before
            await asyncio.sleep(_PROBE_SECONDS)
        seconds = time.monotonic() - began
        return added / 1e6, 1000 * slowest, f"{cached / 1e6:.0f} MB cached, {seconds:.1f} s, {sending.result()}"


async def _measure_calm(load: Load) -> tuple[float, float]:
    """Sentences per second, and peak MiB."""
    async with load.watching_memory() as memory:
        outcomes = await load.calm()
    if not (capacity := _throughput(outcomes)):
        raise SystemExit(f"The server translated nothing: {_statuses(outcomes)}.")
    _show("calm", f"{capacity:.1f} sentences/s, peak memory {max(memory):.0f} MiB; {_statuses(outcomes)}")
    return capacity, max(memory)


def _throughput(outcomes: Sequence[Outcome]) -> float:
    """Up to the last answer, so that work which was queued when arrivals stopped is not counted as free."""
    if completed := sum(outcome.sentences for outcome in outcomes if outcome.status == "OK"):
        return completed / (max(outcome.ended for outcome in outcomes) - min(outcome.began for outcome in outcomes))
    return 0.0


def _statuses(outcomes: Sequence[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common()) or "none"


def _latency(outcomes: Sequence[Outcome], status: str) -> str:
    return _percentiles(outcome.seconds for outcome in outcomes if outcome.status == status)


def _percentiles(seconds: Iterable[float]) -> str:
    times = sorted(1000 * each for each in seconds)
    if not times:
        return "none"
    return ", ".join(f"p{rank} {times[len(times) * rank // 100]:.0f} ms" for rank in (50, 95, 99))


def _show(name: str, figure: object) -> None:
    print(f"{name:28}{figure}", flush=True)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    scenarios = parser.add_subparsers(required=True)
    for scenario, seconds, multiple in (
        (overload, 60, 10),
        (soak, 600, 0.8),
        (fairness, None, None),
        (limits, None, None),
    ):
        command = scenarios.add_parser(
            scenario.__name__, help=scenario.__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
        )
        command.set_defaults(scenario=scenario)
        add = command.add_argument
        if scenario is limits:
            add("--size", type=int, default=Limits.max_request_bytes, help="bytes of text in each request")
            add("--patience", type=float, default=20, help="seconds after which its caller hangs up")
            add("--only", action="append", help="only the requests with this in their name")
        else:
            add("corpus", type=Path, help="UTF-8 text, one sentence on each line")
        add("--model", required=True, help="a bundle, made by `tolka export`")
        add("--from", dest="source", default="en", help="the corpus's language")
        add("--to", dest="target", default="de", help="the language to translate into")
        add("--serve", action="append", default=[], help="a flag for the server, as in --serve=--threads=4")
        if seconds:
            add("--seconds", type=float, default=seconds, help="how long requests arrive")
            add("--multiple", type=float, default=multiple, help="of the calm throughput, to offer")
            add("--sentences", type=int, default=8, help="in each request")
            add("--deadline", type=float, default=60, help="of each request, in seconds")
            add("--calm-seconds", type=float, default=30, help="for finding the calm throughput")
            add("--calm-in-flight", type=int, help=f"sentences; if unset, {_CALM_SENTENCES_PER_CPU} for each CPU")
            add("--max-requests", type=int, default=1_000_000, help="in each phase")
        if scenario is soak:
            add("--cancelled-share", type=float, default=0.3, help="of callers, who hang up within half a second")
    return parser.parse_args()


def _server(options: argparse.Namespace) -> AbstractContextManager[Server]:
    """The cache would flatter throughput. It only makes `limits` harder, by answering many sentences at once."""
    cache = [] if options.scenario is limits else ["--cache-size=0"]
    return running_server("--model", options.model, *options.serve, *cache, "--host=127.0.0.1")


def _channel(server: Server) -> grpc.aio.Channel:
    settings = [("grpc.enable_retries", 0), ("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
    return grpc.aio.insecure_channel(server.grpc_address, settings)


async def _run(server: Server, options: argparse.Namespace) -> None:
    async with _channel(server) as channel:
        await options.scenario(Load(channel, psutil.Process(server.process.pid), options), options)


def main() -> None:
    options = _parse_arguments()
    if options.scenario is limits:
        limits(options)
    else:
        with _server(options) as server:
            asyncio.run(_run(server, options))


if __name__ == "__main__":
    main()
