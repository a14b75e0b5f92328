"""Translates documents' segments many at a time, and hands them back in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tolka.service.messages import TranslationWarning
from tolka.service.pipeline.served_model import Reading, Task
from tolka.service.text.document import Document, Segment

_STARTS_PER_TURN = 64  # then the event loop gets to serve others
_REPORT_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Plan:
    """One text, ready to translate."""

    document: Document
    task: Task | None = None  # None: the document has no segments


class Version(NamedTuple):
    text: str
    scores: Sequence[float] = ()  # one for each sentence


class Part(NamedTuple):
    plan: int
    versions: Sequence[Version]  # best first; kept text has one only
    warnings: tuple[TranslationWarning, ...] = ()


async def render(
    plans: Sequence[Plan], versions: int, window: int, progress: Callable[[float], None]
) -> AsyncGenerator[list[Part]]:
    """Yield the parts that are ready, in order, with at most `window` segments ahead of the reader.

    While a slow segment holds up the rest, an empty list comes now and then. `progress` is told the share of all the
    work that each finished segment stands for.
    """
    total = sum(part.size for plan in plans for part in plan.document if not isinstance(part, str))

    async def translate(index: int, segment: Segment, task: Task) -> Part:
        best = Reading(task)
        rendered = await segment.translate(best)
        found = [Version(rendered.text, best.scores)]
        for rank in range(1, versions):
            other = Reading(task, rank, searched=best.searched)
            alternative = await segment.translate(other)
            found.append(found[0] if alternative.warnings else Version(alternative.text, other.scores))
        progress(segment.size / max(total, 1))
        return Part(index, found, rendered.warnings)

    def start_each() -> Iterator[Part | asyncio.Task[Part]]:
        for index, plan in enumerate(plans):
            for part in plan.document or [""]:
                if isinstance(part, str):
                    yield Part(index, [Version(part)])
                else:
                    assert plan.task
                    yield asyncio.create_task(translate(index, part, plan.task))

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
