"""A sentence on its way through the engine."""

import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from tolka.service.engine.scheduling.search import Hypothesis, Query

T = TypeVar("T")
Given = TypeVar("Given", contravariant=True)


class Result(Protocol[Given]):
    """Where a worker leaves what it has found. A `concurrent.futures.Future` will do."""

    def cancelled(self) -> bool: ...

    def set_result(self, result: Given, /) -> None: ...

    def set_exception(self, exception: BaseException, /) -> None: ...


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
    result: Result[list[Hypothesis]] = field(default_factory=Future)  # cancel it to free the rows
    queued_at: float = field(default_factory=time.monotonic)


def settle(future: Result[T], outcome: T | BaseException) -> None:
    with suppress(InvalidStateError):  # the caller has gone
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
