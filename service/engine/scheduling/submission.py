"""A sentence on its way through the engine."""

import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from tolka.service.engine.scheduling.search import Hypothesis, Query

T = TypeVar("T")


@dataclass(eq=False, frozen=True)
class Caller:
    """One request. Its sentences queue together, and callers take turns."""

    short: bool = False
    streaming: bool = False  # it reads its sentences in order, as they finish


@dataclass(eq=False, slots=True)
class Submission:
    query: Query
    kv_bytes: int  # the most that its rows can come to hold
    follow_up: bool = False  # a second try, which has queued once already
    result: Future[list[Hypothesis]] = field(default_factory=Future)  # cancel it to free the rows
    queued_at: float = field(default_factory=time.monotonic)
    started_at: float = 0.0


def settle(future: Future[T], outcome: T | BaseException) -> None:
    with suppress(InvalidStateError):  # the caller has gone
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
