"""A request's whole way: admit, route, split, translate, join."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

from tolka.service.engine.scheduling.submission import Caller
from tolka.service.errors import InvalidRequestError
from tolka.service.messages import (
    MAX_BEAM_SIZE,
    Alternative,
    Detection,
    Explanation,
    ModelInfo,
    Piece,
    Request,
    Translation,
)
from tolka.service.options import Options
from tolka.service.pipeline.admission import Admission, Ticket
from tolka.service.pipeline.catalogue import Catalogue, Route
from tolka.service.pipeline.routing import Hop
from tolka.service.pipeline.served_model import Reading, Task
from tolka.service.pipeline.window import Part, Plan, render
from tolka.service.telemetry.metrics import Metrics
from tolka.service.telemetry.request_record import RequestRecorder
from tolka.service.text import detection
from tolka.service.text.documents import Job, split_document
from tolka.service.text.missing_letters import fill_missing_letters
from tolka.service.text.words import primary_language

T = TypeVar("T")

_SEGMENTS_AHEAD = {"cpu": 256, "cuda": 2048}  # for each worker, and two more: enough to keep every row busy
_UNSTREAMED_WINDOWS = 3  # the engine sorts longer runs for a caller who waits for all, and the next must be queued


class _Progress(NamedTuple):
    """The next parts of one text."""

    text: int
    route: Route
    parts: list[Part]
    done: float


class AsyncTranslator:
    """For use on one event loop. Cancelling a call frees its rows at the next step."""

    def __init__(self, bundles: Sequence[Path], options: Options, metrics: Metrics) -> None:
        """Blocks until every model is loaded and warm."""
        self._options, self._metrics = options, metrics
        self._catalogue = catalogue = Catalogue(bundles, options, metrics)
        self._segments_ahead = _SEGMENTS_AHEAD[options.device] * (catalogue.engine.workers + 2)
        self._recorder = RequestRecorder(metrics)
        self._admission = Admission(options.limits, catalogue.capacity(), metrics)

    @property
    def healthy(self) -> bool:
        return self._catalogue.engine.healthy

    def models(self) -> list[ModelInfo]:
        return self._catalogue.describe()

    def pairs(self) -> dict[str, tuple[str, ...]]:
        return self._catalogue.router.pairs()

    def close(self) -> None:
        self._catalogue.engine.close()

    async def translate(
        self, request: Request, timeout_seconds: float | None = None, wait_for_room_seconds: float = 0
    ) -> list[Translation]:
        """`timeout_seconds` is how long the caller will wait. A request that would spend it queueing is refused."""
        gathered: dict[int, tuple[Route, list[Part]]] = {}
        async with aclosing(self._run(request, timeout_seconds, wait_for_room_seconds, streaming=False)) as steps:
            async for step in steps:
                if step.parts:
                    gathered.setdefault(step.text, (step.route, []))[1].extend(step.parts)
        return [_join(route, parts, request.alternatives) for route, parts in gathered.values()]

    async def stream(self, request: Request, timeout_seconds: float | None = None) -> AsyncGenerator[Piece]:
        if request.alternatives:
            raise InvalidRequestError("A stream has no alternatives. Use Translate for those.")
        started = -1
        async with aclosing(self._run(request, timeout_seconds, 0, streaming=True)) as steps:
            async for step in steps:
                starts = bool(step.parts) and step.text > started
                whole = _join(step.route if starts else step.route._replace(warnings=()), step.parts, 0)
                started = step.text if starts else started
                yield Piece(step.text, whole.text, whole.source_language, whole.warnings, step.done)

    async def detect(self, text: str) -> list[Detection]:
        self._admission.check_size(Request([text], ""))
        return await asyncio.to_thread(detection.detect, text)

    async def explain(
        self, text: str, target_language: str, source_language: str | None = None, model: str | None = None
    ) -> Explanation:
        """Show the bare model at work on one sentence."""
        request = Request([text], target_language, source_language, model)
        with self._recorder.record(None) as routes:
            async with self._admission.admit(request, 2, None, 0) as ticket:  # it is read twice
                (route,) = await self._routes(request, ticket)
                routes.append(route.hops)
                if len(route.hops) != 1:
                    cause = route.warnings[0].message if route.warnings else "This pair goes through English."
                    raise InvalidRequestError(f"{cause} Name a pair that one model translates.")
                task = self._task(route.hops[0], self._options.beam_size, Caller(ticket.short), ticket)
                tokens = await _off_loop(ticket, partial(task.model.count_tokens, text))
                if not 0 < tokens <= task.model.max_tokens:
                    limit = task.model.max_tokens
                    raise InvalidRequestError(f"Explain takes one sentence of 1 to {limit} tokens, not {tokens}.")
                best, *_ = await task.search(text)
                if not best.complete:
                    best, *_ = await task.search(text, another_way=True, follow_up=True)
                return await task.explain(text, fill_missing_letters(best.text, primary_language(task.hop.target.tag)))

    async def _run(
        self, request: Request, timeout_seconds: float | None, wait_seconds: float, streaming: bool
    ) -> AsyncGenerator[_Progress]:
        with self._recorder.record(timeout_seconds) as taken:
            request = replace(request, beam_size=self._beam_size(request))
            self._catalogue.check(request)
            async with self._admission.admit(request, request.beam_size or 1, timeout_seconds, wait_seconds) as ticket:
                caller = Caller(ticket.short, streaming)
                routes = await self._routes(request, ticket)
                taken += (route.hops for route in routes)
                texts, share = list(request.texts), 0.5 if any(len(route.hops) == 2 for route in routes) else 1.0
                if share < 1:
                    async with aclosing(self._into_english(request, texts, routes, ticket, caller)) as first_hop:
                        async for _ in first_hop:
                            with ticket.waiting_for_reader():
                                yield _Progress(0, routes[0], [], ticket.done)
                plans = await _off_loop(ticket, partial(self._plan, request, texts, routes, caller, ticket))
                self._count_warnings(routes)
                index, unsent = 0, sum(len(plan.document) or 1 for plan in plans)
                rendering = render(plans, 1 + request.alternatives, self._window(caller), self._meter(ticket, share))
                async with aclosing(rendering):
                    async for ready in rendering:
                        self._count_warnings(ready)
                        by_text = {text: list(parts) for text, parts in groupby(ready, lambda part: part.plan)}
                        for index, parts in (by_text or {index: []}).items():  # noqa: B020
                            unsent -= len(parts)
                            with ticket.waiting_for_reader():
                                yield _Progress(index, routes[index], parts, min(ticket.done, 1.0) if unsent else 1.0)

    def _count_warnings(self, bearers: Sequence[Route | Part]) -> None:
        for warning in (warning for bearer in bearers for warning in bearer.warnings):
            self._metrics.warnings.labels(warning.kind).inc()

    async def _routes(self, request: Request, ticket: Ticket) -> list[Route]:
        if not request.source_language and not detection.is_warm():
            await asyncio.to_thread(detection.warm_up)

        def route(text: str) -> Route:
            ticket.stop_if_abandoned()
            return self._catalogue.route(text, request)

        return await _off_loop(ticket, lambda: list(map(route, request.texts)))

    async def _into_english(
        self, request: Request, texts: list[str], routes: list[Route], ticket: Ticket, caller: Caller
    ) -> AsyncGenerator[None]:
        """Take the first of two hops as a caller would by hand, in `texts` and `routes`. Yield as it progresses."""
        pivoted = [index for index, route in enumerate(routes) if len(route.hops) == 2]
        first_hops = [routes[index]._replace(hops=routes[index].hops[:1]) for index in pivoted]
        sources = [request.texts[index] for index in pivoted]
        plans = await _off_loop(ticket, partial(self._plan, request, sources, first_hops, caller, ticket))
        parts: list[list[Part]] = [[] for _ in pivoted]
        async with aclosing(render(plans, 1, self._window(caller), self._meter(ticket, 0.5))) as rendering:
            async for ready in rendering:
                for part in ready:
                    parts[part.plan].append(part)
                yield
        for index, english in zip(pivoted, map(partial(_join, alternatives=0), first_hops, parts), strict=True):
            texts[index], routes[index] = english.text, routes[index]._replace(warnings=english.warnings)

    def _plan(
        self, request: Request, texts: Sequence[str], routes: Sequence[Route], caller: Caller, ticket: Ticket
    ) -> list[Plan]:
        """Split each text for its route's last hop."""
        jobs: dict[tuple[Hop, ...], tuple[Task, Job]] = {}
        plans = []
        for text, (_, hops, _, _) in zip(texts, routes, strict=True):
            if not hops:
                plans.append(Plan([text]))
                continue
            if hops not in jobs:
                # The first hop has put the glossary's terms in, and the second must leave them alone.
                glossary: Mapping[str, str] = request.glossary
                glossary = {term: term for term in glossary.values() if term.strip()} if len(hops) == 2 else glossary
                job = Job(hops[-1].source.tag, hops[-1].target.tag, glossary)
                jobs[hops] = self._task(hops[-1], request.beam_size or 1, caller, ticket), job
            task, job = jobs[hops]
            plans.append(Plan(split_document(text, request.format, Reading(task), job), task))
        return plans

    def _task(self, hop: Hop, beam_size: int, caller: Caller, ticket: Ticket) -> Task:
        return Task(self._catalogue.models[hop.model], hop, beam_size, caller, ticket, {})

    def _window(self, caller: Caller) -> int:
        return self._segments_ahead * (1 if caller.streaming else _UNSTREAMED_WINDOWS)

    def _meter(self, ticket: Ticket, weight: float) -> Callable[[float], None]:
        return lambda share: self._admission.advance(ticket, share * weight)

    def _beam_size(self, request: Request) -> int:
        if request.beam_size is not None and not 1 <= request.beam_size <= MAX_BEAM_SIZE:
            raise InvalidRequestError(f"The beam size must be from 1 to {MAX_BEAM_SIZE}, not {request.beam_size}.")
        if not 0 <= request.alternatives < MAX_BEAM_SIZE:
            raise InvalidRequestError(f"Ask for 0 to {MAX_BEAM_SIZE - 1} alternatives, not {request.alternatives}.")
        return max(request.beam_size or self._options.beam_size, request.alternatives + 1)


async def _off_loop(ticket: Ticket, work: Callable[[], T]) -> T:
    """A long text is handled in a thread, so that health checks and other callers need not wait for it."""
    if ticket.short:
        return work()
    running = asyncio.create_task(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        ticket.abandoned = True
        await asyncio.gather(running, return_exceptions=True)  # the request counts as work until its thread stops
        raise


def _join(route: Route, parts: Sequence[Part], alternatives: int) -> Translation:
    scores: dict[str, float] = {}
    for rank in range(1 + alternatives):
        versions = [part.versions[min(rank, len(part.versions) - 1)] for part in parts]
        sentence_scores = [score for version in versions for score in version.scores]
        scores.setdefault("".join(version.text for version in versions), fmean(sentence_scores or [0.0]))
    best, *others = (Alternative(*each) for each in scores.items())
    warnings = (*route.warnings, *(warning for part in parts for warning in part.warnings))
    return Translation(best.text, route.source_language, warnings, tuple(others), best.score, route.confidence)
