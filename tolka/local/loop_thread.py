"""An event loop in a thread of its own, for blocking callers."""

import asyncio
import os
import queue
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import CancelledError, Future
from contextlib import aclosing
from typing import TypeVar

from tolka.service.errors import DeadlineError, UnavailableError

Result = TypeVar("Result")

CLOSED = "The translator is closed. Make a new one."


class LoopThread:
    def __init__(self, before_stopping: Callable[[], None]) -> None:
        self._before_stopping = before_stopping
        self._loop = asyncio.new_event_loop()
        self._lock = threading.Lock()  # a call either reaches the loop before it stops, or is refused
        self._open = True
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._run, name="tolka-loop", daemon=True)
        self._thread.start()

    def call(self, work: Callable[[], Awaitable[Result]], timeout: float | None) -> Result:
        return _result(self._submit(work, timeout))

    def iterate(
        self, make: Callable[[], AsyncGenerator[Result, None]], timeout: float | None
    ) -> Generator[Result, None, None]:
        items: queue.SimpleQueue[Result | None] = queue.SimpleQueue()
        room = asyncio.Semaphore()

        # One task drives the generator from start to end, as the task groups and timeouts inside it expect.
        async def pump() -> None:
            async with aclosing(make()) as source:
                async for item in source:
                    await room.acquire()
                    items.put(item)

        pumping = self._submit(pump, timeout)
        pumping.add_done_callback(lambda _: items.put(None))
        try:
            while (item := items.get()) is not None:
                with self._lock:
                    if self._open:
                        self._loop.call_soon_threadsafe(room.release)
                yield item
            _result(pumping)
        finally:
            pumping.cancel()

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open = False
                self._loop.call_soon_threadsafe(self._loop.stop)
        if threading.current_thread() is not self._thread:  # the garbage collector may call from any thread
            self._thread.join()

    def _submit(self, work: Callable[[], Awaitable[Result]], timeout: float | None) -> Future[Result]:
        async def within_deadline() -> Result:
            try:
                async with asyncio.timeout(timeout):
                    return await work()
            except TimeoutError:
                raise DeadlineError("The translation did not finish in time. Allow longer, or send less.") from None

        if os.getpid() != self._process:
            raise UnavailableError("A translator's threads do not survive a fork. Make one in each process.")
        with self._lock:
            if not self._open:
                raise UnavailableError(CLOSED)
            return asyncio.run_coroutine_threadsafe(within_deadline(), self._loop)

    def _run(self) -> None:
        self._loop.run_forever()
        self._loop.run_until_complete(self._wind_up())
        self._loop.close()

    async def _wind_up(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._loop.shutdown_asyncgens()
        self._before_stopping()


def _result(future: Future[Result]) -> Result:
    try:
        return future.result()
    except CancelledError:
        raise UnavailableError(CLOSED) from None
    finally:
        future.cancel()  # after Ctrl-C, so that the work stops
