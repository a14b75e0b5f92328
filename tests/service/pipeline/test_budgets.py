"""How budgets and tenants reach a request's work."""

import asyncio
import threading
from contextlib import closing

import pytest

from tolka.service.errors import InvalidRequestError
from tolka.service.messages import Request
from tolka.service.options import Limits, Options
from tolka.service.pipeline import journey, mixed
from tolka.service.pipeline.translator import AsyncTranslator
from tolka.service.pipeline.tries import SOURCE_KEPT, Outcome, Tries
from tolka.service.telemetry.metrics import Metrics


@pytest.fixture
def metrics():
    return Metrics()


@pytest.fixture
def translator(t5_bundle, metrics):
    with closing(AsyncTranslator([t5_bundle], Options(limits=Limits()), metrics)) as opened:
        yield opened


def test_tenants_share_no_search_in_flight(translator, metrics):
    async def run():
        request = Request(["The house is wonderful."], "de", "en")
        await translator.translate(Request(["Good morning."], "de", "en"))
        await asyncio.gather(*(translator.translate(request, tenant=tenant) for tenant in (0, 1, 1)))

    asyncio.run(run())
    counted = (
        metrics.registry.get_sample_value("tolka_cache_lookups_total", {"result": each}) for each in ("miss", "merged")
    )
    assert list(counted) == [3, 1]


def test_a_server_refuses_a_huge_answer_or_name_before_any_search(translator, metrics):
    for request, cause in (
        (Request(["The ab. " * 3000], "de", "en", format="html", glossary={"ab": "&" * 200}), "answer would be"),
        (Request(["Hello. " * 50_000], "de", "en", alternatives=7), "answer would be"),
        (Request(["Hello."], "de" + "-x-a" * 1000), "1000 characters"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            asyncio.run(translator.translate(request))
    assert metrics.registry.get_sample_value("tolka_cache_lookups_total", {"result": "miss"}) == 0


def test_paragraphs_are_detected_off_the_loop_and_no_longer_than_the_call_lasts(translator, monkeypatch):
    threads, reached, cancelled = [], threading.Event(), threading.Event()

    def is_plainly_not(text, language):
        threads.append(threading.current_thread())
        reached.set()
        return not cancelled.wait(10)

    async def run():
        call = asyncio.create_task(translator.translate(Request(["é\n" * 150], "de")))
        await asyncio.to_thread(reached.wait, 10)
        call.cancel()
        asyncio.get_running_loop().call_later(0.05, cancelled.set)
        await asyncio.wait([call])

    monkeypatch.setattr(mixed, "is_plainly_not", is_plainly_not)
    asyncio.run(run())
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_merging_a_long_texts_parts_changes_nothing(translator, monkeypatch):
    request = Request(["The house is wonderful.\n1\nIt has a garden. Good night.\n" * 3], "de", "en", alternatives=2)

    async def run():
        loose = await translator.translate(request)
        monkeypatch.setattr(journey, "_MOST_LOOSE_PARTS", 1)
        return loose, await translator.translate(request, tenant="with nothing cached")

    loose, merged = asyncio.run(run())
    assert loose == merged and loose[0].alternatives


def test_an_answer_has_at_most_a_thousand_equal_warnings(translator, monkeypatch):
    async def keep(tries, sentence):
        return Outcome("Go", (SOURCE_KEPT,))

    monkeypatch.setattr(Tries, "translate", keep)
    long, short = asyncio.run(translator.translate(Request(["Go\n" * 6000, "Go\nGo"], "de", "en")))
    assert (long.text, len(long.warnings), len(short.warnings)) == ("Go\n" * 6000, 500, 2)
