"""Decides at the door which requests the server can finish in time, and refuses the rest before any work."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from tolka.service.errors import InvalidRequestError, OverloadedError
from tolka.service.messages import Request
from tolka.service.options import Limits
from tolka.service.telemetry.metrics import Metrics

MAX_ALIGNED_BYTES = 128 * 1024  # its links take a hundred times as much memory

_TEXT_OVERHEAD_BYTES = 24  # even the shortest sentence has a prefix, and some steps to take
_GLOSSARY_BYTES_PER_WORK = 16  # a glossary is only indexed, which is far quicker than translating
_SHORT_BYTES = 640  # of work: a chat message
_LARGEST_SHARE = 0.5  # of the queue that one request counts for: others take turns with it and need not wait for it
_SHORT_RESERVE = 0.1  # more queue, for short requests only
_STALLED_SHARE = 0.02  # for a stream whose reader has stopped: it holds memory, but takes no time
_STALLED_SECONDS = 2.0
_OVERTAKING = 3  # a request waits for at most about this many times its own work from any other
_LONG_SENTENCE = 2
_MEMORY_SECONDS = 8.0  # of the estimate of speed
_RETRY_SECONDS = 0.05


@dataclass(eq=False, slots=True)
class Ticket:
    """An admitted request. Work is counted in bytes of text times beams."""

    work: int
    done: float = 0.0  # 0 to 1
    searched: float = 0.0  # work that the model has done, and that the estimate of speed has yet to count
    reader_away_since: float = math.inf
    reader_away_seconds: float = 0.0  # in all, before that
    began: float = 0.0

    @property
    def short(self) -> bool:
        return self.work <= _SHORT_BYTES

    @property
    def remaining(self) -> float:
        return self.work * max(0.0, 1 - self.done)

    def count_search(self, sentence: str, beam_size: int) -> None:
        self.searched += (len(sentence.encode()) + _TEXT_OVERHEAD_BYTES) * beam_size

    @contextmanager
    def waiting_for_reader(self) -> Iterator[None]:
        self.reader_away_since = time.monotonic()
        yield
        self.reader_away_seconds += time.monotonic() - self.reader_away_since
        self.reader_away_since = math.inf

    def demand(self, now: float) -> float:
        """The remaining work, as far as more replicas would hasten it: not while it waits for its reader."""
        if self.reader_away_since < now - _STALLED_SECONDS:
            return 0.0
        return self.remaining * (1 - self.reader_away_seconds / max(now - self.began, _STALLED_SECONDS))


class Capacity(NamedTuple):
    first_guess: float  # of the work done in a second
    batch_work: float  # about what all the running batches hold when full
    saturated: Callable[[], bool]


class Admission:
    """For use on one event loop."""

    def __init__(self, limits: Limits | None, capacity: Capacity, metrics: Metrics) -> None:
        self._limits, self._capacity, self._metrics = limits, capacity, metrics
        self._long: set[Ticket] = set()
        self._short_work = 0  # short requests are many, and a refusal must not have to count them
        self._recent_seconds = _MEMORY_SECONDS
        self._recent_work = _MEMORY_SECONDS * capacity.first_guess
        self._last_saturated: float | None = None
        metrics.backlog_seconds.set_function(self._backlog_seconds)

    @property
    def has_limits(self) -> bool:
        return self._limits is not None

    def _backlog_seconds(self) -> float:
        now = time.monotonic()
        return (self._short_work + sum(each.demand(now) for each in list(self._long))) / self._speed

    @property
    def _speed(self) -> float:
        return self._recent_work / self._recent_seconds

    @asynccontextmanager
    async def admit(
        self, request: Request, beam_size: int, timeout_seconds: float | None, wait_seconds: float
    ) -> AsyncIterator[Ticket]:
        text_bytes, glossary_bytes = self.check_size(request)
        work = (text_bytes + _TEXT_OVERHEAD_BYTES * len(request.texts)) * beam_size
        ticket = Ticket(work + glossary_bytes // _GLOSSARY_BYTES_PER_WORK)
        give_up_at = time.monotonic() + wait_seconds
        while obstacle := self._obstacle(ticket, timeout_seconds):
            if time.monotonic() >= give_up_at:
                reason, cause = obstacle
                self._metrics.refusals.labels(reason).inc()
                raise OverloadedError(f"The server is busy: {cause}. Try again shortly.")
            await asyncio.sleep(_RETRY_SECONDS)
        if self._idle:
            self._last_saturated = None
        if ticket.short:
            self._short_work += ticket.work
        else:
            ticket.began = time.monotonic()
            self._long.add(ticket)
        try:
            yield ticket
        finally:
            self._short_work -= ticket.work * ticket.short
            self._long.discard(ticket)

    @property
    def _idle(self) -> bool:
        return not (self._short_work or self._long)

    def check_size(self, request: Request) -> tuple[int, int]:
        """The bytes of the request's texts, and of its glossary."""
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
        if self._limits and request.alignment and text_bytes > MAX_ALIGNED_BYTES:
            self._metrics.refusals.labels("too_many_bytes").inc()
            raise InvalidRequestError(
                f"An alignment is given for up to {MAX_ALIGNED_BYTES} bytes. Send the text in parts."
            )
        return text_bytes, glossary_bytes

    def advance(self, ticket: Ticket, share: float) -> None:
        """Only a stretch with full batches shows what the machine can do, and neither cache hits nor markup do."""
        ticket.done += share
        work = min(ticket.work * share, ticket.searched)
        ticket.searched -= work
        since, now = self._last_saturated, time.monotonic()
        self._last_saturated = now if self._capacity.saturated() else None
        if since and self._last_saturated:
            kept = math.exp((since - now) / _MEMORY_SECONDS)
            self._recent_work = self._recent_work * kept + work
            self._recent_seconds = self._recent_seconds * kept + now - since

    def _obstacle(self, ticket: Ticket, timeout_seconds: float | None) -> tuple[str, str] | None:
        if not self._limits or self._idle:
            return None
        seconds = self._limits.max_queue_seconds
        room, stalled_before = seconds * self._speed, time.monotonic() - _STALLED_SECONDS
        loads = [
            min(each.remaining, room * (_STALLED_SHARE if each.reader_away_since < stalled_before else _LARGEST_SHARE))
            for each in self._long
        ]
        needed = self._short_work + sum(loads) + min(ticket.work, room * _LARGEST_SHARE)
        if needed > room * (1 + _SHORT_RESERVE * ticket.short):
            return "queue_full", f"its queue holds {seconds:g} seconds of work (--max-queue-seconds)"
        ahead = self._short_work + sum(min(load, _OVERTAKING * ticket.work) for load in loads)
        # A fuller batch takes slower steps, and a long sentence takes a few times as many as the average.
        delay = ahead + _LONG_SENTENCE * min(ahead, self._capacity.batch_work)
        if timeout_seconds is not None and delay > timeout_seconds * self._speed:
            return "deadline", "its queue would use up the request's deadline"
        return None
