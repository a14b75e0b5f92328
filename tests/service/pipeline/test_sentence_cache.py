import asyncio

import pytest

from tolka.service.pipeline.sentence_cache import Key, SentenceCache
from tolka.service.telemetry.metrics import Metrics
from tolka.service.text.checks.attempt import Output


class Searches:
    def __init__(self, max_bytes):
        self.metrics, self.started, self.cancelled = Metrics(), [], []
        self.cache = SentenceCache(max_bytes, self.metrics)

    async def ask(self, sentence, setting="de", urgent=False):
        async def search():
            self.started.append(sentence)
            try:
                await asyncio.sleep(0.01)
            except asyncio.CancelledError:
                self.cancelled.append(sentence)
                raise
            return (Output(sentence.upper()),)

        return (await self.cache.get(Key(sentence, setting), urgent, search))[0].text


@pytest.mark.parametrize(("max_bytes", "searches"), [(10_000, 2), (0, 5)])
def test_equal_sentences_are_searched_once_unless_the_cache_is_off(max_bytes, searches):
    async def run():
        found = await asyncio.gather(each.ask("a"), each.ask("a"), each.ask("a"), each.ask("a", "fr"))
        return [*found, await each.ask("a")]

    each = Searches(max_bytes)
    assert asyncio.run(run()) == ["A"] * 5
    assert len(each.started) == searches


def test_the_least_recently_used_go_when_the_bytes_run_out():
    async def run():
        for sentence in "abacab":
            await each.ask(sentence * 1000)

    each = Searches(6000)
    asyncio.run(run())
    assert [sentence[0] for sentence in each.started] == list("abcb")
    assert 4000 < each.metrics.registry.get_sample_value("tolka_cache_size_bytes") <= 6000


def test_a_shared_search_stops_only_when_its_last_caller_has_gone():
    async def run():
        tasks = [asyncio.create_task(each.ask(sentence)) for sentence in "aabb"]
        while len(each.started) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0)
        for task in tasks[1:]:
            task.cancel()
        return await tasks[0]

    each = Searches(10_000)
    assert asyncio.run(run()) == "A"
    assert each.cancelled == ["b"]
