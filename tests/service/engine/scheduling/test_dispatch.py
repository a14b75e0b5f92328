import pytest

from tolka.service.engine.scheduling.dispatch import Dispatch, Lane
from tolka.service.engine.scheduling.search import Query
from tolka.service.engine.scheduling.submission import Caller, Submission

LANE, OTHER_LANE = Lane("one model", True), Lane("another", True)


def add(dispatch, lane, count=1):
    for _ in range(count):
        dispatch.add(lane, Caller(), Submission(Query((2,), 5), 0))


@pytest.fixture
def dispatch():
    """Worker 0 has welcomed two more rows, and one waits."""
    dispatch = Dispatch()
    dispatch.welcome(0, LANE, 2)
    add(dispatch, LANE)
    return dispatch


def test_a_few_sentences_are_left_to_the_worker_that_welcomed_them(dispatch):
    dispatch.welcome(1, OTHER_LANE, 5)
    assert (dispatch.pending(0), dispatch.pending(1), dispatch.rest(1, 0)) == ([LANE], [], False)


def test_more_sentences_or_another_lane_s_go_to_any_worker(dispatch):
    add(dispatch, OTHER_LANE)
    assert dispatch.pending(1) == [OTHER_LANE]
    add(dispatch, LANE, 2)
    assert dispatch.pending(1) == [LANE, OTHER_LANE]


@pytest.mark.parametrize("change", [lambda each: each.rest(0, 0), lambda each: each.welcome(0, LANE, 2)])
def test_a_worker_that_rests_or_leaves_a_sentence_waiting_gives_up_its_claim(dispatch, change):
    change(dispatch)
    assert dispatch.pending(1) == [LANE]
