"""Translates documents' segments many at a time, and hands them back in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from typing import NamedTuple

from tolka.service.messages import TranslationWarning
from tolka.service.pipeline.remedies import REMEDIES
from tolka.service.pipeline.task import Reading, Tasks
from tolka.service.pipeline.tries import Outcome, Tries
from tolka.service.text.document import Document, Segment

_STARTS_PER_TURN = 32  # then the event loop gets to serve others
_REPORT_SECONDS = 1.0


class Plan(NamedTuple):
    """One text, ready to translate."""

    document: Document
    warnings: tuple[TranslationWarning, ...]  # of its way so far
    tasks: Tasks
    size: int  # of its segments

    @classmethod
    def of(cls, document: Document, warnings: tuple[TranslationWarning, ...], tasks: Tasks) -> "Plan":
        return cls(document, warnings, tasks, sum([part.size for part in document if not isinstance(part, str)]))


class Part(NamedTuple):
    plan: int
    versions: Sequence[Outcome]  # best first; kept text has one only


async def in_order(
    plans: Sequence[Plan], versions: int, aligns: bool, window: int, progress: Callable[[float], None]
) -> AsyncGenerator[list[Part]]:
    """Yield the parts that are ready, with at most `window` segments ahead of the reader.

    While a slow segment holds up the rest, an empty list comes now and then. `progress` is told the share of all the
    work that each finished segment stands for.
    """
    total = sum(plan.size for plan in plans)

    async def translate(index: int, segment: Segment, tasks: Tasks) -> Part:
        best = Reading(tasks)
        found = [await Tries(best, REMEDIES, aligns=aligns).translate(segment)]
        for rank in range(1, versions):
            other = await Tries(Reading(tasks, rank, best.searched), REMEDIES).translate(segment)
            found.append(found[0] if other.warnings else other)
        progress(segment.size / max(total, 1))
        return Part(index, found)

    def start_each() -> Iterator[Part | asyncio.Task[Part]]:
        for index, plan in enumerate(plans):
            if plan.warnings or not plan.document:
                yield Part(index, [Outcome("", plan.warnings)])
            plan.document.reverse()
            while plan.document:
                part = plan.document.pop()  # so that a long text's memory goes as it is translated
                if isinstance(part, str):
                    yield Part(index, [Outcome(part)])
                else:
                    yield asyncio.create_task(translate(index, part, plan.tasks))

    unstarted, ahead, running = start_each(), deque[Part | asyncio.Task[Part]](), 0
    try:
        while True:
            while running < window and (started := next(unstarted, None)):
                ahead.append(started)
                running += not isinstance(started, Part)
                if len(ahead) % _STARTS_PER_TURN == 0:
                    await asyncio.sleep(0)
            if not ahead:
                return
            ready: list[Part] = []
            if not isinstance(ahead[0], Part):
                await asyncio.wait([ahead[0]], timeout=_REPORT_SECONDS)
            while ahead and (isinstance(ahead[0], Part) or ahead[0].done()):
                ready.append(ahead[0] if isinstance(ahead[0], Part) else ahead[0].result())
                running -= not isinstance(ahead.popleft(), Part)
            yield ready
    finally:
        for abandoned in ahead:
            if not isinstance(abandoned, Part) and not abandoned.cancel() and not abandoned.cancelled():
                abandoned.exception()  # it failed too; unless that is read, asyncio logs it
