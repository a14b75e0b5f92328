import asyncio
import itertools
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from tolka.service.errors import InvalidRequestError, OverloadedError
from tolka.service.messages import Request
from tolka.service.options import Limits
from tolka.service.pipeline import admission as module
from tolka.service.pipeline.admission import Admission, Capacity, Ticket
from tolka.service.telemetry.metrics import Metrics

CAPACITY = Capacity(first_guess=1000, batch_work=1000, saturated=lambda: True)
CHAT, PAGE, BOOK = 76, 1976, 900_000  # with each text's overhead, a tenth of a second, and two seconds


def admitted(sizes, timeout_seconds=None, stall=False):
    """Which of these requests get in, when none of them ends."""

    async def run():
        admission, outcomes = Admission(Limits(), CAPACITY, Metrics()), []
        async with AsyncExitStack() as stack:
            for size in sizes:
                try:
                    entering = admission.admit(Request(["x" * size], "de"), 1, timeout_seconds, 0)
                    ticket = await stack.enter_async_context(entering)
                    ticket.reader_away_since = -1e9 if stall else ticket.reader_away_since
                    outcomes.append(True)
                except OverloadedError:
                    outcomes.append(False)
        return outcomes

    return asyncio.run(run())


def test_the_queue_holds_ten_seconds_and_keeps_room_for_short_requests():
    assert admitted([PAGE] * 6 + [CHAT] * 11) == [True] * 5 + [False] + [True] * 10 + [False]


def test_an_idle_server_takes_any_request_and_a_book_does_not_shut_others_out():
    assert admitted([BOOK, PAGE, CHAT, BOOK]) == [True, True, True, False]


def test_a_request_that_would_spend_its_deadline_queueing_is_refused():
    assert admitted([PAGE] * 3, timeout_seconds=5) == [True, True, False]
    assert admitted([BOOK, CHAT], timeout_seconds=1) == [True, True]


def test_streams_whose_readers_have_stopped_leave_room_but_are_bounded():
    outcomes = admitted([BOOK] * 40, stall=True)
    assert all(outcomes[:20]) and not outcomes[-1]


@pytest.mark.parametrize(
    ("request_", "limit"),
    [
        (Request([""] * 4, "de"), "limit is 3 .--max-texts"),
        (Request(["ä" * 6], "de"), "12 bytes.*limit is 10 .--max-request-bytes"),
        (Request(["a"], "de", glossary={"hello": "hallo"}), "11 bytes"),
    ],
)
def test_a_refusal_names_its_limit(request_, limit):
    with pytest.raises(InvalidRequestError, match=limit):
        Admission(Limits(max_request_bytes=10, max_texts=3), CAPACITY, Metrics()).check_size(request_)


@pytest.mark.parametrize(("searched", "backlog_seconds"), [(True, 1), (False, 1000)])
def test_only_the_models_own_work_raises_the_estimate_of_speed(monkeypatch, searched, backlog_seconds):
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(1).__next__))
    metrics = Metrics()
    admission = Admission(Limits(), CAPACITY, metrics)
    for _ in range(200):  # each second, a thousand bytes of real work, and a million that may be cache hits
        for ticket, is_searched in ((Ticket(2000), True), (Ticket(2 * 10**6), searched)):
            if is_searched:
                ticket.count_search("x" * ticket.work, 1)
            admission.advance(ticket, 1.0)

    async def backlog():
        async with admission.admit(Request(["x" * 10**6], "de"), 1, None, 0):
            return metrics.registry.get_sample_value("tolka_queue_backlog_seconds")

    assert asyncio.run(backlog()) == pytest.approx(backlog_seconds, rel=0.1)


def test_a_large_glossary_makes_a_request_long():
    async def is_short(terms):
        request = Request(["Hello."], "de", glossary={f"term {number}": "Begriff" for number in range(terms)})
        async with Admission(Limits(), CAPACITY, Metrics()).admit(request, 1, None, 0) as ticket:
            return ticket.short

    assert [asyncio.run(is_short(terms)) for terms in (50, 5000)] == [True, False]


def test_the_backlog_leaves_out_work_that_waits_for_its_reader(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    metrics = Metrics()

    def backlog_at(seconds):
        clock.now = seconds
        return metrics.registry.get_sample_value("tolka_queue_backlog_seconds")

    async def run():
        async with Admission(Limits(), CAPACITY, metrics).admit(Request(["x" * 99_976], "de"), 1, None, 0) as ticket:
            fresh = backlog_at(1)
            with ticket.waiting_for_reader():
                unread = backlog_at(10)
            return fresh, unread, backlog_at(10)

    assert asyncio.run(run()) == pytest.approx((100, 0, 10))  # its reader has kept it waiting nine tenths of the time
