import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tolka.service.pipeline import pacer as module


@pytest.mark.parametrize(("check_seconds", "most_in_a_turn"), [(0.0012, 4), (0.00001, 200)])
def test_only_a_turn_that_runs_long_is_cut_short(monkeypatch, check_seconds, most_in_a_turn):
    checked, pacer = [], module.Pacer()
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: check_seconds * len(checked)))

    async def check(number):
        if pacer.is_turn_spent():
            await pacer.wait_for_a_turn()
        checked.append(number)

    async def run():
        tasks, counts = [asyncio.create_task(check(number)) for number in range(200)], [0]
        while len(checked) < len(tasks):
            await asyncio.sleep(0)
            counts.append(len(checked))
        return max(after - before for before, after in pairwise(counts))

    assert asyncio.run(run()) == most_in_a_turn
    assert checked == sorted(checked)


def test_callers_who_leave_hold_up_nobody(monkeypatch):
    pacer, now = module.Pacer(), [0.0]
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))

    async def run():
        tasks = [asyncio.create_task(pacer.wait_for_a_turn()) for _ in range(200)]
        pacer.is_turn_spent()
        await asyncio.sleep(0)
        for task in tasks[:-1]:
            task.cancel()
        await asyncio.wait_for(tasks[-1], 30)
        return tasks[-1].done()

    assert asyncio.run(run())
