import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tolka.service.engine.mailbox import Letter, Mailbox


def test_every_result_arrives_from_any_thread():
    async def run():
        mailbox = Mailbox()
        letters = [Letter(mailbox) for _ in range(3000)]
        with ThreadPoolExecutor(4) as workers:
            for number, letter in enumerate(letters):
                workers.submit(letter.set_result, number)
            return await asyncio.gather(*(letter.future for letter in letters))

    assert asyncio.run(run()) == list(range(3000))


def test_failures_and_cancellations_cross_over():
    async def read(letter):
        return await letter.future

    async def run():
        mailbox = Mailbox()
        fails, goes, goes_late = (Letter(mailbox) for _ in range(3))
        failing, going, going_late = (asyncio.create_task(read(each)) for each in (fails, goes, goes_late))
        await asyncio.sleep(0)
        going.cancel()
        goes_late.set_result(1)
        going_late.cancel()
        fails.set_exception(KeyError())
        with pytest.raises(KeyError):
            await failing
        assert goes.cancelled() and going.cancelled() and going_late.cancelled()

    asyncio.run(run())
