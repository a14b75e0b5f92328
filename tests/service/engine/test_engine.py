import pytest

from tests.service.engine.fakes import DEADLY, ENDLESS, POISON, FakeBackend, FakeBundle, submit
from tolka.service.engine.engine import Engine
from tolka.service.engine.scheduling.dispatch import Dispatch, Errand
from tolka.service.engine.scheduling.search import Query
from tolka.service.engine.scheduling.submission import Caller, Submission
from tolka.service.engine.scheduling.waiting import Waiting
from tolka.service.errors import InvalidRequestError, TolkaError, UnavailableError
from tolka.service.telemetry.metrics import Metrics

FIRST, SECOND = FakeBundle(), FakeBundle()
PATIENCE = 30
FOR_EVER = 10**8


@pytest.fixture
def start():
    started = []

    def start(backend):
        started.append((Engine({FIRST: "first", SECOND: "second"}, lambda alone: backend, Metrics()), backend))
        backend.steps.clear()
        return started[-1][0]

    yield start
    for engine, backend in started:
        backend.running.set()
        engine.close()


def test_sentences_of_different_callers_share_steps(start):
    engine = start(backend := FakeBackend())
    backend.running.clear()
    results = [submit(engine, FIRST, Query((ENDLESS, token), 20), Caller()) for token in range(2, 8)]
    backend.running.set()
    assert [len(result.result(PATIENCE)[0].tokens) for result in results] == [20] * 6
    assert max(map(len, backend.steps)) == 6


def test_a_short_request_is_served_while_a_long_one_holds_every_row(start):
    engine, book = start(FakeBackend()), Caller()
    endless = [submit(engine, FIRST, Query((ENDLESS, 2), FOR_EVER), book) for _ in range(40)]
    assert submit(engine, FIRST, Query((3, 4), 9), Caller(short=True)).result(PATIENCE)
    assert submit(engine, SECOND, Query((3, 4), 9), Caller()).result(PATIENCE)
    assert not any(result.done() for result in endless)


def test_cancelled_work_makes_way(start):
    engine = start(FakeBackend())
    endless = [submit(engine, FIRST, Query((ENDLESS, 2), FOR_EVER), Caller()) for _ in range(40)]
    last = submit(engine, FIRST, Query((3, 4), 9), Caller())
    for result in endless:
        result.cancel()
    assert last.result(PATIENCE)
    assert not engine.saturated()


def test_rows_are_admitted_by_the_bytes_that_they_will_need(start):
    engine = start(backend := FakeBackend(kv_memory_bytes=80))
    backend.running.clear()
    results = [submit(engine, FIRST, Query((ENDLESS, 2), 18), Caller()) for _ in range(9)]
    too_large = submit(engine, FIRST, Query((ENDLESS, 2), 200), Caller())
    backend.running.set()
    assert all(result.result(PATIENCE) for result in (*results, too_large))
    assert max(map(len, backend.steps)) == 3  # 20 bytes each, and an eighth is kept for short requests


def test_a_failed_step_fails_only_its_own_sentences(start):
    engine = start(FakeBackend())
    other_model = submit(engine, SECOND, Query((ENDLESS, 2), 300), Caller())
    with pytest.raises(TolkaError, match="model failed"):
        submit(engine, FIRST, Query((POISON, 2), 9), Caller()).result(PATIENCE)
    assert other_model.result(PATIENCE)
    assert submit(engine, FIRST, Query((3, 4), 9), Caller()).result(PATIENCE)
    assert engine.healthy


def test_a_fault_that_lasts_is_logged_with_its_cause_and_ends_the_engines_health(start, caplog):
    engine = start(backend := FakeBackend())
    backend.fault = RuntimeError("an illegal memory access")
    for _ in range(2):
        with pytest.raises(TolkaError):
            submit(engine, FIRST, Query((3, 4), 9), Caller()).result(PATIENCE)
    assert not engine.healthy
    assert [record.fields["cause"] for record in caplog.records] == ["an illegal memory access"] * 2


def test_callers_take_turns_at_errands():
    dispatch, book = Dispatch(), Caller()
    for name, caller in (*((number, book) for number in range(3)), ("chat", Caller())):
        dispatch.add_errand(caller, Errand(name, None))
    assert [errand.run for errand in iter(dispatch.take_errand, None)] == [0, "chat", 1, 2]


def test_a_dead_worker_is_unhealthy_and_leaves_no_caller_waiting(start):
    engine = start(backend := FakeBackend())
    backend.running.clear()
    results = [submit(engine, FIRST, Query((DEADLY, 2), 9), Caller()) for _ in range(40)]
    backend.running.set()
    assert all(isinstance(result.exception(PATIENCE), UnavailableError) for result in results)
    assert not engine.healthy
    with pytest.raises(UnavailableError, match="worker has died"):
        submit(engine, FIRST, Query((3, 4), 9), Caller())


def test_a_source_that_does_not_fit_is_refused_and_not_cut(start):
    with pytest.raises(InvalidRequestError, match="65 tokens, and the model takes 64"):
        submit(start(FakeBackend()), FIRST, Query((2,) * 65, 9), Caller())


def test_turns_go_to_the_oldest_caller_and_to_the_smallest():
    waiting = Waiting()
    for name, count in ((1, 50), (2, 30), (3, 2)):
        caller = Caller()
        for _ in range(count):
            waiting.add(caller, Submission(Query((name,), 9), 1))
    assert [sentence.query.source[0] for sentence in waiting.take(8, 100, 100)] == [3, 1, 3, 1, 2, 1, 2, 1]
    assert len(waiting) == 74


def test_a_wide_beam_is_not_overtaken():
    waiting = Waiting()
    waiting.add(Caller(), Submission(Query((1,), 9, beam_size=8), 1))
    waiting.add(Caller(), Submission(Query((2,), 9), 1))
    assert waiting.take(4, 100, 100) == []


def test_a_second_try_does_not_queue_again():
    waiting, caller = Waiting(), Caller()
    for number in range(5):
        waiting.add(caller, Submission(Query((number,), 9), 1, follow_up=number == 4))
    assert [sentence.query.source[0] for sentence in waiting.take(3, 100, 100)] == [4, 0, 1]
