"""Decides at the door which requests the server can finish in time, and refuses the rest before any work."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from tolka.service.errors import InvalidRequestError, OverloadedError
from tolka.service.messages import Request
from tolka.service.metrics import Metrics
from tolka.service.options import Limits

_TEXT_OVERHEAD_BYTES = 24  # even the shortest sentence has a prefix, and some steps to take
_SHORT_BYTES = 1024  # of work: a chat message
_LARGEST_SHARE = 0.5  # of the queue that one request counts for: others take turns with it and need not wait for it
_SHORT_RESERVE = 0.1  # more queue, for short requests only
_STALLED_SHARE = 0.02  # for a stream whose reader has stopped: it holds memory, but takes no time
_STALLED_SECONDS = 2.0
_OVERTAKING = 3  # a request waits for at most about this many times its own work from any other
_MEMORY_SECONDS = 8.0  # of the estimate of speed
_RETRY_SECONDS = 0.05


@dataclass(eq=False, slots=True)
class Ticket:
    """An admitted request. Work is counted in bytes of text times beams."""

    work: float
    done: float = 0.0  # 0 to 1
    reader_away_since: float = math.inf

    @property
    def short(self) -> bool:
        return self.work <= _SHORT_BYTES

    @property
    def remaining(self) -> float:
        return self.work * max(0.0, 1 - self.done)


class Admission:
    """For use on one event loop."""

    def __init__(
        self,
        limits: Limits | None,
        first_guess_bytes_per_second: float,
        saturated: Callable[[], bool],
        metrics: Metrics,
    ) -> None:
        self._limits, self._saturated, self._metrics = limits, saturated, metrics
        self._tickets: set[Ticket] = set()
        self._recent_seconds = _MEMORY_SECONDS / 4
        self._recent_work = self._recent_seconds * first_guess_bytes_per_second
        self._last_progress = 0.0
        metrics.backlog_seconds.set_function(lambda: sum(each.remaining for each in list(self._tickets)) / self._speed)

    @property
    def _speed(self) -> float:
        return self._recent_work / self._recent_seconds

    @asynccontextmanager
    async def admit(
        self, request: Request, beam_size: int, timeout_seconds: float | None, wait_seconds: float
    ) -> AsyncIterator[Ticket]:
        ticket = Ticket((self.check_size(request) + _TEXT_OVERHEAD_BYTES * len(request.texts)) * beam_size)
        with suppress(TimeoutError):
            # Waiting is cheap but not free, so the number who wait is bounded by the brief wait itself.
            async with asyncio.timeout(wait_seconds):
                while wait_seconds and self._obstacle(ticket, timeout_seconds):  # noqa: ASYNC110
                    await asyncio.sleep(_RETRY_SECONDS)
        if obstacle := self._obstacle(ticket, timeout_seconds):
            reason, cause = obstacle
            self._metrics.refusals.labels(reason).inc()
            raise OverloadedError(f"The server is busy: {cause}. Try again shortly.")
        if not self._tickets:
            self._last_progress = time.monotonic()
        self._tickets.add(ticket)
        try:
            yield ticket
        finally:
            self._tickets.discard(ticket)

    def check_size(self, request: Request) -> int:
        """The bytes of the request's texts."""
        if self._limits and len(request.texts) > self._limits.max_texts:
            self._metrics.refusals.labels("too_many_texts").inc()
            raise InvalidRequestError(
                f"The request has {len(request.texts)} texts, and the limit is {self._limits.max_texts} "
                "(--max-texts). Send it in parts."
            )
        text_bytes, glossary_bytes = (
            len("".join(strings).encode(errors="surrogatepass"))
            for strings in (request.texts, (*request.glossary, *request.glossary.values()))
        )
        if self._limits and text_bytes + glossary_bytes > self._limits.max_request_bytes:
            self._metrics.refusals.labels("too_many_bytes").inc()
            raise InvalidRequestError(
                f"The request has {text_bytes + glossary_bytes} bytes of text, and the limit is "
                f"{self._limits.max_request_bytes} (--max-request-bytes). Send it in parts."
            )
        return text_bytes

    def advance(self, ticket: Ticket, share: float) -> None:
        ticket.done += share
        now = time.monotonic()
        elapsed, self._last_progress = now - self._last_progress, now
        if self._saturated():  # only a full batch shows what the machine can do
            kept = math.exp(-elapsed / _MEMORY_SECONDS)
            self._recent_work = self._recent_work * kept + ticket.work * share
            self._recent_seconds = self._recent_seconds * kept + elapsed

    def _obstacle(self, ticket: Ticket, timeout_seconds: float | None) -> tuple[str, str] | None:
        if not self._limits or not self._tickets:
            return None
        capacity = self._limits.max_queue_seconds * self._speed
        stalled_before = time.monotonic() - _STALLED_SECONDS
        loads = [
            min(
                each.remaining,
                capacity * (_STALLED_SHARE if each.reader_away_since < stalled_before else _LARGEST_SHARE),
            )
            for each in self._tickets
        ]
        if sum(loads) + min(ticket.work, capacity * _LARGEST_SHARE) > capacity * (1 + _SHORT_RESERVE * ticket.short):
            return (
                "queue_full",
                f"its queue holds {self._limits.max_queue_seconds:g} seconds of work (--max-queue-seconds)",
            )
        ahead = sum(min(load, _OVERTAKING * ticket.work) for load in loads)
        if timeout_seconds is not None and 2 * ahead > timeout_seconds * self._speed and self._saturated():
            return "deadline", "its queue would use up the request's deadline"
        return None
