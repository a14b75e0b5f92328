import asyncio
from contextlib import AsyncExitStack

import pytest

from tolka.service.admission import Admission, Capacity
from tolka.service.errors import InvalidRequestError, OverloadedError
from tolka.service.messages import Request
from tolka.service.metrics import Metrics
from tolka.service.options import Limits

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
