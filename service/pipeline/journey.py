"""An admitted request's way: find each text's route, go through English if need be, split, translate."""

import asyncio
import re
from bisect import bisect_right
from collections import ChainMap, Counter
from collections.abc import AsyncGenerator, Callable, Hashable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import NamedTuple, TypeVar

from tolka.service.engine.scheduling.submission import Caller
from tolka.service.glossaries import NamedGlossary, terms_of
from tolka.service.messages import Alternative, Request, Translation, TranslationWarning, WordLink
from tolka.service.pipeline.admission import Admission, Ticket
from tolka.service.pipeline.catalogue import Catalogue, Route
from tolka.service.pipeline.mixed import MixedSplitter, of_a_paragraph
from tolka.service.pipeline.routing import Hop
from tolka.service.pipeline.task import Task, Tasks
from tolka.service.pipeline.tries import Outcome, concatenated
from tolka.service.pipeline.window import Part, Plan, in_order
from tolka.service.text import detection, values
from tolka.service.text.budget import Budget, current_budget
from tolka.service.text.formats import Format, Layout
from tolka.service.text.restore import offsets
from tolka.service.text.rules import LanguageRules
from tolka.service.text.split.passages import SentenceSplitter
from tolka.service.text.units import Splitter, Thrifty

T = TypeVar("T")

_SEGMENTS_AHEAD = {"cpu": 256, "cuda": 2048}  # for each worker, and two more: enough to keep every row busy
_UNSTREAMED_WINDOWS = 2  # the engine sorts longer runs for a caller who waits for all, and the next must be queued
_MAY_HAVE_PARAGRAPHS = re.compile(r"[\n\r<][^\S\n\r]*\S")
_NEARLY_DONE = 0.999
_MOST_LOOSE_PARTS = 256
_MERGED = -1  # in place of a part's plan
_SHORTEST_THRIFTY = 512  # characters of plain text


class Progress(NamedTuple):
    """The next parts of one text. With none, it only says how much is done."""

    text: int
    route: Route
    parts: list[Part]
    done: float
    first_hop: "Progress | None" = None  # of a text that went through English, if its alignment is wanted

    def at_warnings(self) -> list["Progress"]:
        """Cut so that a part with a warning is a step of its own, which tells a reader where it stands."""
        warned = [at for at, part in enumerate(self.parts) if part.versions[0].warnings]
        starts = [0, *sorted({*warned, *(at + 1 for at in warned)} - {0, len(self.parts)}), len(self.parts)]
        *first, last = (self._replace(parts=self.parts[start:end]) for start, end in pairwise(starts))
        return [*(each._replace(done=min(self.done, _NEARLY_DONE)) for each in first), last]

    def joined(self, alternatives: int = 0, most_repeats: int | None = None) -> Translation:
        """With each warning given at most so many times."""
        best, route = _version(self.parts, 0), self.route
        warnings, others = best.warnings, dict[str, Alternative]()
        if most_repeats and len(warnings) > most_repeats:
            warnings = _without_repeats(warnings, most_repeats)
        for rank in range(1, 1 + alternatives):
            if (other := _version(self.parts, rank)).text != best.text:
                others.setdefault(other.text, Alternative(other.text, other.score))
        return Translation(
            best.text, route.source_language, warnings, (*others.values(),), best.score, route.confidence
        )

    def alignment(self, source: str) -> tuple[WordLink, ...]:
        """`source` is the text as its caller gave it."""
        whole = _version(self.parts, 0, with_links=True)
        read = self.first_hop.joined().text if self.first_hop else source
        links = offsets.moved(whole.links, offsets.mover(whole.source or "", read), offsets.stay)
        return offsets.chained(self.first_hop.alignment(source), links) if self.first_hop else links


def _version(parts: Sequence[Part], rank: int, with_links: bool = False) -> Outcome:
    return concatenated([part.versions[min(rank, len(part.versions) - 1)] for part in parts], with_links)


def _without_repeats(warnings: Sequence[TranslationWarning], most: int) -> tuple[TranslationWarning, ...]:
    """By identity, which is far quicker to hash. Those of sentences, which alone can be many, are constants."""
    by_id, counts = dict(zip(map(id, warnings), warnings, strict=True)), Counter(map(id, warnings))
    return tuple(by_id[each] for each, count in counts.items() for _ in range(min(count, most)))


def gather(texts: dict[int, Progress], step: Progress, with_links: bool = False) -> None:
    """A long text's parts are merged as they come, since a part takes far more memory than its words."""
    if step.parts and (earlier := texts.setdefault(step.text, step)) is not step:
        parts = earlier.parts
        parts.extend(step.parts)
        merged = bisect_right(parts, _MERGED, key=lambda part: part.plan)
        if len(loose := parts[merged:]) > _MOST_LOOSE_PARTS:
            ranks = range(max(len(part.versions) for part in loose))
            parts[merged:] = [Part(_MERGED, [_version(loose, rank, with_links and not rank) for rank in ranks])]


@dataclass(frozen=True)
class Journey:
    request: Request
    beam_size: int
    catalogue: Catalogue
    admission: Admission
    ticket: Ticket
    caller: Caller
    tenant: Hashable
    glossaries: Sequence[NamedGlossary]  # for any source language that its texts may be in

    async def routes(self) -> list[Route]:
        if not self.request.source_language and not detection.is_warm():
            await asyncio.to_thread(detection.warm_up)

        def route(text: str) -> Route:
            current_budget().give_way()
            return self.catalogue.route(text, self.request)

        texts, named = self.request.texts, self.request.source_language
        routes = await self.off_loop(lambda: [route("")] * len(texts) if named else list(map(route, texts)))
        hops = {id(hop): hop for route in routes for hop in route.hops}.values()
        if cold := values.cold({cue.tag for hop in hops for cue in (hop.source, hop.target)}):
            await asyncio.to_thread(values.warm_up, cold)
        return routes

    async def translate(self, routes: list[Route]) -> AsyncGenerator[Progress]:
        """A first hop into English is taken as a caller would take it by hand."""
        texts, routes, first_steps = list(self.request.texts), list(routes), dict[int, Progress]()
        if pivoted := [index for index, route in enumerate(routes) if len(route.hops) == 2 and self._may_read_twice]:
            first_hops = [routes[index]._replace(hops=routes[index].hops[:1]) for index in pivoted]
            gathered: dict[int, Progress] = {}
            async with aclosing(self._hop([texts[index] for index in pivoted], first_hops, 1, 0.5, False)) as steps:
                async for step in steps:
                    gather(gathered, step, self.aligns)
                    yield Progress(0, routes[0], [], self.ticket.done)
            for index, english in zip(pivoted, map(Progress.joined, gathered.values()), strict=True):
                texts[index], routes[index] = english.text, routes[index]._replace(warnings=english.warnings)
            first_steps = dict(zip(pivoted, gathered.values(), strict=True)) if self.aligns else {}
        async with aclosing(
            self._hop(texts, routes, 1 + self.request.alternatives, 0.5 if pivoted else 1, True)
        ) as steps:
            async for step in steps:
                yield step._replace(first_hop=first_steps[step.text]) if step.text in first_steps else step

    @property
    def aligns(self) -> bool:
        """A catalogue's translation has other entries than its source, and so no place to point at."""
        return self.request.alignment and self._may_read_twice

    @cached_property
    def _may_read_twice(self) -> bool:
        """If not, each sentence goes through English by itself."""
        return Format(self.request.format).layout is Layout.PROSE

    def task(self, hop: Hop) -> Task:
        model = self.catalogue.models[hop.model]
        return Task(model, self.catalogue.cache, hop, self.beam_size, self.caller, self.ticket, self.tenant)

    async def off_loop(self, work: Callable[[], T], texts: Sequence[str] = ()) -> T:
        """Within a budget for these texts, by default the request's. Unless it is short, the work is done in a thread,
        so that health checks and other callers need not wait for it."""
        request, texts = self.request, texts or self.request.texts
        budget = Budget(sum(map(len, texts)), bounded=self.admission.has_limits, versions=1 + request.alternatives)
        # Detection is asked about each paragraph, and takes long however short that is.
        if self.ticket.short and (request.source_language or not any(map(_MAY_HAVE_PARAGRAPHS.search, texts))):
            return budget.run(work)
        running = asyncio.create_task(asyncio.to_thread(budget.run, work))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            budget.cancel()
            await asyncio.gather(running, return_exceptions=True)  # the request counts as work until its thread stops
            raise

    async def _hop(
        self, texts: Sequence[str], routes: Sequence[Route], versions: int, weight: float, is_last: bool
    ) -> AsyncGenerator[Progress]:
        """Each route's last, which is this share of the request's work."""
        plans = await self.off_loop(lambda: self._plan(texts, routes, is_last), texts)
        window = _SEGMENTS_AHEAD[self.catalogue.device] * (self.catalogue.engine.workers + 2)
        window *= 1 if self.caller.streaming else _UNSTREAMED_WINDOWS
        index, unsent = 0, sum(len(plan.document) + bool(plan.warnings or not plan.document) for plan in plans)
        runs = in_order(
            plans, versions, self.aligns, window, lambda share: self.admission.advance(self.ticket, share * weight)
        )
        async with aclosing(runs):
            async for ready in runs:
                by_text = {text: list(parts) for text, parts in groupby(ready, lambda part: part.plan)}
                for index, parts in (by_text or {index: []}).items():  # noqa: B020
                    unsent -= len(parts)
                    yield Progress(index, routes[index], parts, min(self.ticket.done, 1.0) if unsent else 1.0)

    def _plan(self, texts: Sequence[str], routes: Sequence[Route], is_last: bool) -> list[Plan]:
        request, task, format = self.request, cache(self.task), Format(self.request.format)
        current_budget().grow(0)  # its alternatives alone may be too much
        rerouted: dict[Hashable, Sequence[Task]] = {}

        @cache
        def splitter(hops: tuple[Hop, ...], is_second: bool = False) -> SentenceSplitter:
            glossary = {**terms_of(self.glossaries, None if is_second else hops[0].source.tag), **request.glossary}
            if is_second:  # a first hop has put the terms in, and this one must leave them alone
                glossary = {term: term for term in glossary.values() if term.strip()}
            tasks = rerouted[hops] = list(map(task, hops))
            return SentenceSplitter(tasks[0], hops[0].source.tag, hops[-1].target.tag, glossary)

        @cache
        def tasks_for(hops: tuple[Hop, ...]) -> Tasks:
            return ChainMap[Hashable, Sequence[Task]]({None: rerouted.get(hops, ())}, rerouted)

        # A glossary's growth must be known before any translation.
        may_wait = self.admission.has_limits and not request.glossary and not self.glossaries

        def thrifty(splitter: Splitter, text: str) -> Splitter:
            has_few_units = format is Format.TEXT and len(text) < _SHORTEST_THRIFTY
            return splitter if has_few_units else Thrifty(splitter, may_wait)

        def reroute(text: str) -> Route:
            return self.catalogue.route(text, replace(request, format=Format.TEXT))

        def plan(text: str, route: Route) -> Plan:
            hops, warnings = route.hops[-1:] if self._may_read_twice else route.hops, route.warnings
            own = splitter(hops, len(hops) < len(route.hops)) if hops else None
            tasks = tasks_for(hops)
            if request.source_language or not _MAY_HAVE_PARAGRAPHS.search(text):
                return Plan.of(format.read(text, thrifty(own, text)) if own else [text], warnings, tasks)
            source, target = (
                (own.source, own.target_tag) if own else (LanguageRules(route.source_language), request.target_language)
            )
            mixed = MixedSplitter(
                source, target, thrifty(own, text) if own else None, reroute if is_last else None, splitter
            )
            document = format.read(text, mixed)
            if not own:
                warnings = tuple(map(of_a_paragraph, warnings)) if mixed.is_rerouted else warnings
            if not own and not mixed.is_rerouted:
                return Plan.of([text], warnings, tasks)
            return Plan.of(document, tuple(dict.fromkeys([*warnings, *mixed.warnings])), tasks)

        return list(map(plan, texts, routes))
