"""The engine behind a `Translator`. An engine's models are fixed, so adding one means starting a successor."""

import gc
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tolka.local.loop_thread import CLOSED, LoopThread
from tolka.local.recommended import Recommendation
from tolka.service.errors import UnavailableError
from tolka.service.pipeline.translator import AsyncTranslator


class Running:
    def __init__(self, translator: AsyncTranslator) -> None:
        self.translator = translator
        self.loop = LoopThread(before_stopping=translator.close)
        self.callers: list[int] = []  # the thread of each call in flight


class Engines:
    """Calls in flight finish on the engine that they began on, which stops after the last of them.

    `one_at_a_time` is for CUDA, where an engine cannot start while another works: the successor waits for those calls.
    """

    def __init__(
        self,
        fetch: Callable[[Recommendation], Path],
        start: Callable[[Sequence[Path]], AsyncTranslator],
        one_at_a_time: bool,
    ) -> None:
        self._fetch, self._start, self._one_at_a_time = fetch, start, one_at_a_time
        self._bundles: dict[Recommendation, Path] = {}
        self.latest: Running | None = None
        self._running: set[Running] = set()
        self._adding = threading.Lock()  # held through a download, so calls that add nothing never take it
        self._changed = threading.Condition()
        self._draining = self._closed = False

    @property
    def picked(self) -> tuple[Recommendation, ...]:
        return tuple(self._bundles)

    def replace(self, bundles: Sequence[Path]) -> None:
        successor = Running(self._start(bundles))
        with self._changed:
            self._running.add(successor)
            self.latest = successor
        self._stop_unused()

    @contextmanager
    def using(self, models: Iterable[Recommendation] = ()) -> Iterator[Running]:
        """An engine with these models, and all that were loaded before."""
        caller = threading.get_ident()
        running = self._enter(tuple(models), caller)
        try:
            yield running
        finally:
            with self._changed:
                running.callers.remove(caller)
                self._changed.notify_all()
            self._stop_unused()

    def check_open(self) -> None:
        if self._closed:
            raise UnavailableError(CLOSED)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._stop_unused()

    def _enter(self, models: Sequence[Recommendation], caller: int) -> Running:
        while True:
            with self._changed:
                # The drain waits for this thread's open stream, so this thread must not wait for the drain.
                streaming = any(caller in each.callers for each in self._running)
                self._changed.wait_for(lambda: self._closed or not self._draining or streaming)  # noqa: B023
                self.check_open()
                if self.latest and all(model in self._bundles for model in models):
                    self.latest.callers.append(caller)
                    return self.latest
            if streaming and self._one_at_a_time:
                raise UnavailableError("On CUDA, a model cannot be added during a stream. Finish or close it first.")
            self._add(models)

    def _add(self, models: Sequence[Recommendation]) -> None:
        with self._adding:
            self.check_open()
            added = {model: self._fetch(model) for model in dict.fromkeys(models) if model not in self._bundles}
            if self.latest and not added:
                return
            try:
                if self._one_at_a_time:
                    self._drain()
                self.replace([*self._bundles.values(), *added.values()])
                self._bundles = self._bundles | added
            finally:
                with self._changed:
                    self._draining = False
                    self._changed.notify_all()

    def _drain(self) -> None:
        with self._changed:
            self._draining = True
            self._changed.wait_for(lambda: self._closed or not any(each.callers for each in self._running))
            self.check_open()
            self.latest = None
            self._stop_unused()  # under the lock, so that no call that has just left takes this over
        gc.collect()  # its pools hold the GPU's memory until then

    def _stop_unused(self) -> None:
        with self._changed:
            unused = {each for each in self._running if self._closed or not (each.callers or each is self.latest)}
            self._running -= unused
        for each in unused:
            each.loop.close()
