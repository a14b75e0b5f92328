"""The door for every interface. It checks, records and admits a request, and sends it on its `Journey`."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tolka.service.engine.scheduling.submission import Caller
from tolka.service.errors import InvalidRequestError
from tolka.service.glossaries import chosen, terms_of
from tolka.service.messages import Detection, Explanation, ModelInfo, Piece, Request, TranslatedFile, Translation
from tolka.service.options import Options
from tolka.service.pipeline.admission import Admission
from tolka.service.pipeline.alignment import explain
from tolka.service.pipeline.catalogue import Catalogue, Route
from tolka.service.pipeline.journey import Journey, Progress, gather
from tolka.service.telemetry.metrics import Metrics
from tolka.service.telemetry.request_record import RequestRecorder
from tolka.service.text import detection
from tolka.service.text.budget import Budget
from tolka.service.text.formats import MAX_XML_BYTES, Format

_LONGEST_NAME = 128
_XML_PER_TEXT_BYTE = 8

_MOST_EQUAL_WARNINGS = 1000  # in a server's answer: one for each `Go` would make it forty times the request's size


class AsyncTranslator:
    """For use on one event loop. Cancelling a call frees its rows at the next step.

    Calls share cached sentences, and searches in flight, only if their `tenant` is equal.
    """

    def __init__(self, bundles: Sequence[Path], options: Options, metrics: Metrics) -> None:
        """Blocks until every model is loaded and warm."""
        self._options, self._metrics, self.glossaries = options, metrics, options.glossaries
        self._catalogue = Catalogue(bundles, options, metrics)
        self._unpacking = asyncio.Lock()  # it comes before admission, which cannot tell its cost
        self._recorder = RequestRecorder(metrics)
        self._admission = Admission(options.limits, self._catalogue.capacity(), metrics)

    @property
    def healthy(self) -> bool:
        return self._catalogue.engine.healthy

    def models(self) -> list[ModelInfo]:
        return self._catalogue.describe()

    def pairs(self) -> dict[str, tuple[str, ...]]:
        return self._catalogue.router.pairs()

    def check_size(self, request: Request) -> None:
        """For a caller that has work to do on its texts first."""
        self._admission.check_size(request)

    def close(self) -> None:
        self._catalogue.engine.close()

    async def translate(
        self,
        request: Request,
        timeout_seconds: float | None = None,
        wait_for_room_seconds: float = 0,
        tenant: Hashable = None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> list[Translation]:
        """`timeout_seconds` is how long the caller will wait. A request that would spend it queueing is refused."""
        texts: dict[int, Progress] = {}
        async with (
            self._admitted(request, tenant, timeout_seconds, wait_for_room_seconds) as (journey, routes),
            aclosing(journey.translate(routes)) as steps,
        ):
            async for step in steps:
                gather(texts, self._counted(step), journey.aligns)
                progress(step.done)
        repeats = math.ceil(_MOST_EQUAL_WARNINGS / len(texts)) if texts and self._options.limits else None
        found = [each.joined(request.alternatives, repeats) for each in texts.values()]
        if not journey.aligns:
            return found
        alignments = await asyncio.to_thread(list, map(Progress.alignment, texts.values(), request.texts))
        return [replace(each, alignment=links) for each, links in zip(found, alignments, strict=True)]

    async def translate_file(
        self,
        content: bytes,
        name: str,
        request: Request,
        timeout_seconds: float | None,
        tenant: Hashable,
        progress: Callable[[float], None] = lambda done: None,
    ) -> TranslatedFile:
        """`request` has all but the text and its format."""
        name, limits = name[-_LONGEST_NAME:], self._options.limits
        format, most = Format.of_file(name), _XML_PER_TEXT_BYTE * limits.max_request_bytes if limits else MAX_XML_BYTES
        unpack = partial(format.unpack, content, repr(name), most_xml_bytes=most)
        async with self._unpacking:
            text, pack = await asyncio.to_thread(Budget(most / _XML_PER_TEXT_BYTE, bounded=bool(limits)).run, unpack)
        (found,) = await self.translate(
            replace(request, texts=[text], format=format.as_text), timeout_seconds, 0, tenant, progress
        )
        return TranslatedFile(await asyncio.to_thread(pack, found.text), found.source_language, found.warnings)

    async def stream(
        self, request: Request, timeout_seconds: float | None = None, tenant: Hashable = None
    ) -> AsyncGenerator[Piece]:
        if request.alternatives or request.alignment:
            raise InvalidRequestError("A stream has no alternatives and no alignment. Use Translate for those.")
        async with (
            self._admitted(request, tenant, timeout_seconds, streaming=True) as (journey, routes),
            aclosing(journey.translate(routes)) as steps,
        ):
            async for step in steps:
                for each in self._counted(step).at_warnings():
                    whole = each.joined()
                    with journey.ticket.waiting_for_reader():
                        yield Piece(step.text, whole.text, whole.source_language, whole.warnings, each.done)

    async def detect(self, text: str) -> list[Detection]:
        return (await self.detect_each([text]))[0]

    async def detect_each(self, texts: Sequence[str], format: Format = Format.TEXT) -> list[list[Detection]]:
        self._admission.check_size(Request(texts, ""))
        budget = Budget(sum(map(len, texts)), bounded=self._admission.has_limits)

        def detect(text: str) -> list[Detection]:
            budget.give_way()
            return detection.detect(text, format)

        return await asyncio.to_thread(budget.run, lambda: list(map(detect, texts)))

    async def explain(
        self,
        text: str,
        target_language: str,
        source_language: str | None = None,
        model: str | None = None,
        tenant: Hashable = None,
    ) -> Explanation:
        """Show the bare model at work on one sentence."""
        async with self._admitted(
            Request([text], target_language, source_language, model), tenant, alignments=1
        ) as admitted:
            journey, (route,) = admitted
            if len(route.hops) != 1:
                cause = route.warnings[0].message if route.warnings else "This pair goes through English."
                raise InvalidRequestError(f"{cause} Name a pair that one model translates.")
            task = journey.task(route.hops[0])
            if not 0 < (tokens := await journey.off_loop(lambda: task.count_tokens(text))) <= task.max_tokens:
                raise InvalidRequestError(f"Explain takes one sentence of 1 to {task.max_tokens} tokens, not {tokens}.")
            best, *_ = await task.search(text)
            if not best.complete:
                best, *_ = await task.search(text, another_way=True, follow_up=True)
            return await explain(task.model, task.hop, task.caller, text, best.text)

    @asynccontextmanager
    async def _admitted(
        self,
        request: Request,
        tenant: Hashable,
        timeout_seconds: float | None = None,
        wait_seconds: float = 0,
        streaming: bool = False,
        alignments: int = 0,
    ) -> AsyncIterator[tuple[Journey, list[Route]]]:
        with self._recorder.record(timeout_seconds) as taken:
            request.check()
            self._catalogue.check(request)
            languages = request.source_language, request.target_language
            named = chosen(self.glossaries, request.glossary_id, *languages) if request.glossary_id else ()
            weighed = replace(request, glossary={**terms_of(named), **request.glossary}) if named else request
            beam_size = max(request.beam_size or self._options.beam_size, request.alternatives + 1)
            async with self._admission.admit(
                weighed, beam_size + (alignments or request.alignment), timeout_seconds, wait_seconds
            ) as ticket:
                caller = Caller(ticket.short, streaming)
                journey = Journey(request, beam_size, self._catalogue, self._admission, ticket, caller, tenant, named)
                routes = await journey.routes()
                ways = filter(None, (route.hops for route in routes))
                taken.update((hops[-1].model, hops[0].source.tag, hops[-1].target.tag) for hops in ways)
                yield journey, routes

    def _counted(self, step: Progress) -> Progress:
        for warning in (warning for part in step.parts for warning in part.versions[0].warnings):
            self._metrics.warnings.labels(warning.kind).inc()
        return step
