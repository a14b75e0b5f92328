import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from tolka.service.engine.mailbox import Mailbox


def test_every_result_arrives_from_any_thread():
    async def run():
        mailbox = Mailbox()
        with ThreadPoolExecutor(4) as workers:
            return await asyncio.gather(*(mailbox.result(workers.submit(abs, -n)) for n in range(3000)))

    assert asyncio.run(run()) == list(range(3000))


def test_failures_and_cancellations_cross_over():
    async def run():
        mailbox, fails, goes = Mailbox(), Future(), Future()
        failing, going = (asyncio.create_task(mailbox.result(each)) for each in (fails, goes))
        await asyncio.sleep(0)
        going.cancel()
        fails.set_exception(KeyError())
        with pytest.raises(KeyError):
            await failing
        assert goes.cancelled() and going.cancelled()

    asyncio.run(run())
