"""The meeting point of callers and workers: all waiting work, behind one lock."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.scheduling.submission import Caller, Result, Submission, settle
from tolka.service.engine.scheduling.waiting import Waiting
from tolka.service.errors import TolkaError


class Lane(NamedTuple):
    """Sentences that can share a batch."""

    bundle: Bundle
    short: bool


class Errand(NamedTuple):
    """Work other than a step. It is given the worker's number."""

    run: Callable[[int], Any]
    result: Result[Any]


class Dispatch:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._waiting: defaultdict[Lane, Waiting] = defaultdict(Waiting)
        self._errands: dict[Caller, deque[Errand]] = {}  # in order of turn
        self._busy: set[int] = set()
        self._host: tuple[int, Lane, int] | None = None  # a worker, its lane, and the rows that it still welcomes
        self.closed: TolkaError | None = None
        self.depth = 0  # sentences that wait

    def add(self, lane: Lane, caller: Caller, sentence: Submission) -> None:
        with self._lock:
            self._announce()
            self._waiting[lane].add(caller, sentence)
            self.depth += 1

    def add_errand(self, caller: Caller, errand: Errand) -> None:
        with self._lock:
            self._announce()
            self._errands.setdefault(caller, deque()).append(errand)

    def alone(self) -> bool:
        """Whether the worker that asks is the only one with work."""
        return len(self._busy) <= 1 and not self.depth

    def has_news(self) -> bool:
        """Whether anything waits for any worker, or all is over."""
        return bool(self.depth or self._errands or self.closed)

    def pending(self, worker: int) -> list[Lane | None]:
        """The lanes in which sentences wait for this worker, and None if an errand does."""
        with self._lock:
            host, hosted, rows = self._host or (worker, None, 0)
            spoken_for = {} if host == worker else {hosted: rows}
            lanes = [lane for lane, waiting in self._waiting.items() if len(waiting) > spoken_for.get(lane, 0)]
            return [*lanes, None] if self._errands else [*lanes]

    def welcome(self, worker: int, lane: Lane | None, rows: int) -> None:
        """Have a lane's next few sentences left to this worker, unless another asked first. No lane withdraws that."""
        if rows <= 0 and not self._host:
            return
        with self._lock:
            if not self._host or self._host[0] == worker:
                self._host = (worker, lane, rows) if lane and rows > 0 and not self._waiting[lane] else None
                self._changed.notify(bool(self.depth))

    def take(self, lane: Lane, rows: int, kv_bytes: float, tokens: float, at_least_one: bool) -> list[Submission]:
        with self._lock:
            waiting = self._waiting[lane]
            before, taken = len(waiting), waiting.take(rows, kv_bytes, tokens, at_least_one)
            self.depth -= before - len(waiting)
            return taken

    def take_errand(self) -> Errand | None:
        with self._lock:
            if not self._errands:
                return None
            caller = next(iter(self._errands))
            errands = self._errands.pop(caller)
            if len(errands) > 1:
                self._errands[caller] = errands
            return errands.popleft()

    def rest(self, worker: int, seconds: float) -> bool:
        """Wait for work, or for the end. False if neither came in time."""
        with self._lock:
            self._busy.discard(worker)
            self.welcome(worker, None, 0)
            woken = self._changed.wait_for(lambda: bool(self.closed or self.pending(worker)), seconds)
            if woken:
                self._busy.add(worker)
            return woken

    def close(self, reason: TolkaError) -> None:
        with self._lock:
            self.closed = self.closed or reason
            for lane, waiting in self._waiting.items():
                while waiting:
                    for sentence in self.take(lane, 0, math.inf, math.inf, at_least_one=True):
                        settle(sentence.result, reason)
            while errand := self.take_errand():
                settle(errand.result, reason)
            self._changed.notify_all()

    def _announce(self) -> None:
        if self.closed:
            raise type(self.closed)(*self.closed.args)
        self._changed.notify()
