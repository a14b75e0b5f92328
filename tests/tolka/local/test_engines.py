"""Adding a model never disturbs a call in flight. The engines here only note when they start and stop."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.deploy.programs import eventually
from tolka.local.engines import Engines
from tolka.service.errors import SetupError, UnavailableError


@pytest.fixture
def events():
    return []


@pytest.fixture
def engines_for(events, request):
    def start(bundles):
        name = "".join(bundles)
        if "!" in name:
            raise SetupError("It does not load.")
        events.append(f"start {name}")
        return SimpleNamespace(close=lambda: events.append(f"stop {name}"))

    def make(one_at_a_time, fetch=str):
        engines = Engines(fetch, start, one_at_a_time)
        request.addfinalizer(engines.close)
        return engines

    return make


def use(engines, models):
    with engines.using(models) as engine:
        return engine


def test_an_engine_stops_after_its_last_call(engines_for, events):
    engines = engines_for(one_at_a_time=False)
    with engines.using("a"):
        assert use(engines, "b") is use(engines, "a")
        assert events == ["start a", "start ab"]
    assert events[2:] == ["stop a"]
    engines.close()
    assert events[3:] == ["stop ab"]
    with pytest.raises(UnavailableError, match="closed"):
        use(engines, "a")


def test_a_download_holds_up_no_call_to_a_loaded_model_and_is_made_once(engines_for, events):
    downloading, done = threading.Event(), threading.Event()

    def fetch(model):
        events.append(f"fetch {model}")
        if model == "b":
            downloading.set()
            done.wait()
        return model

    engines = engines_for(one_at_a_time=False, fetch=fetch)
    first = use(engines, "a")
    with ThreadPoolExecutor(3) as pool:
        waiting = pool.map(use, [engines] * 3, "bbb")
        downloading.wait()
        meanwhile = use(engines, "a")
        done.set()
        assert meanwhile is first and len(set(waiting)) == 1
    assert events == ["fetch a", "start a", "fetch b", "start ab", "stop a"]


def test_on_cuda_the_successor_waits_for_calls_in_flight(engines_for, events):
    engines = engines_for(one_at_a_time=True)
    with ThreadPoolExecutor(1) as pool, engines.using("a") as first:
        pool.submit(use, engines, "b")
        eventually(lambda: engines._draining, "the drain")
        assert use(engines, "a") is first
        with pytest.raises(UnavailableError, match="during a stream"):
            use(engines, "c")
        assert events == ["start a"]
    assert events == ["start a", "stop a", "start ab"]


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_a_model_that_fails_to_load_leaves_the_others_usable(engines_for, one_at_a_time):
    engines = engines_for(one_at_a_time)
    use(engines, "a")
    with pytest.raises(SetupError):
        use(engines, "!")
    assert use(engines, "a") is engines.latest
    assert engines.picked == ("a",)
