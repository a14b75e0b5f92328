"""A worker thread: admit, step, repeat."""

import logging
import threading
import time
from concurrent.futures import Future

from tolka.service.engine.backend import Backend
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.runtime import first_line
from tolka.service.engine.scheduling.batch import Batch
from tolka.service.engine.scheduling.dispatch import Dispatch, Lane
from tolka.service.engine.scheduling.search import Query
from tolka.service.engine.scheduling.submission import Submission, settle
from tolka.service.errors import TolkaError, UnavailableError
from tolka.service.telemetry.metrics import Metrics

_log = logging.getLogger(__name__)

_IDLE_SECONDS = 5.0  # then cheap pools are dropped, which returns their memory
_TOKENS_PER_ROW = 4  # source tokens encoded between two steps, for each row of the pool
_REFILL_SHARE = 1 / 8  # of the rows must be free before a batch refills: the encoder likes several sentences
# A step of so few rows waits for the weights. So one worker with the idle cores beats two that each read them all.
_FEW_ROWS = 12
_LONG_SHARE = 7 / 8  # of the KV memory; the rest is kept for short requests
_FAILED = "The model failed on this request. The server's log has the cause."


class Worker(threading.Thread):
    """Shares its time evenly between its lanes. A short request's lane has small steps, so it gets many."""

    def __init__(
        self, number: int, names: dict[Bundle, str], backend: Backend, dispatch: Dispatch, metrics: Metrics
    ) -> None:
        super().__init__(name=f"tolka-worker-{number}", daemon=True)
        self._number, self._names, self._backend = number, names, backend
        self._dispatch, self._metrics = dispatch, metrics
        self._batches: dict[Lane, Batch] = {}
        self.warm: Future[None] = Future()

    def run(self) -> None:
        try:
            for bundle in self._names:
                _try_out(self._batch(Lane(bundle, short=False)), bundle)
            settle(self.warm, None)
            self._work()
        except BaseException as error:
            if self.warm.done():
                _log_failure("A worker died", error)
            settle(self.warm, error)
        finally:
            self._dispatch.close(UnavailableError("A translation worker has died. Restart the server."))
            for batch in self._batches.values():
                batch.fail(self._dispatch.closed or TolkaError())

    def _work(self) -> None:
        spent: dict[Lane | None, float] = {}  # seconds, by lane; None stands for errands
        while not self._dispatch.closed:
            active = [lane for lane, batch in self._batches.items() if batch]
            if not active and not self._dispatch.rest(self._number, _IDLE_SECONDS):
                if self._backend.cheap_pools:
                    self._batches.clear()
                continue
            level = min(spent.values(), default=0.0)
            pending = self._dispatch.pending(self._number)
            spent = {lane: spent.get(lane, level) for lane in (*pending, *active)}
            if spent:
                lane = min(spent, key=spent.__getitem__)
                began = time.monotonic()
                if lane:
                    self._turn(lane, lane in pending, is_only=len(spent) == 1)
                else:
                    self._dispatch.welcome(self._number, None, 0)
                    self._run_errand()
                spent[lane] += time.monotonic() - began

    def _turn(self, lane: Lane, admitting: bool, is_only: bool) -> None:
        """A worker's only lane keeps the turn until something else comes."""
        batch = self._batch(lane)
        try:
            sentences = self._admit(lane, batch) if admitting else []
            rows = batch.rows - batch.free_rows + sum(each.query.beam_size for each in sentences)
            self._dispatch.welcome(self._number, lane, (_FEW_ROWS - rows) * (lane.short and is_only))
            if sentences:
                batch.join(sentences)
            while batch:
                batch.step()
                if not is_only or self._dispatch.has_news():
                    break
        except Exception as error:
            _log_failure("A step failed", error)
            self._metrics.step_failures.labels(self._names[lane.bundle]).inc()
            batch.fail(TolkaError(_FAILED))
            # A fault that lasts, as a GPU's do, ends the worker here, and with it the server's health.
            _try_out(batch, lane.bundle)

    def _admit(self, lane: Lane, batch: Batch) -> list[Submission]:
        if batch.free_rows < batch.rows * _REFILL_SHARE:
            return []
        budget = self._backend.kv_memory_bytes / self._backend.workers
        used = sum(each.kv_bytes for each in self._batches.values())
        room = budget * (1 if lane.short else _LONG_SHARE) - used
        # An empty batch takes one sentence whatever its size, so that no budget can block a model for good.
        return self._dispatch.take(lane, batch.free_rows, room, batch.rows * _TOKENS_PER_ROW, at_least_one=not batch)

    def _run_errand(self) -> None:
        errand = self._dispatch.take_errand()
        if errand and not errand.result.cancelled():
            try:
                settle(errand.result, errand.run(self._number))
            except Exception as error:
                _log_failure("An inspection failed", error)
                settle(errand.result, TolkaError(_FAILED))

    def _batch(self, lane: Lane) -> Batch:
        if lane not in self._batches:
            pool = self._backend.new_pool(lane.bundle, self._number)
            self._batches[lane] = Batch(pool, lane.bundle.manifest.tokens, self._metrics, self._names[lane.bundle])
        return self._batches[lane]


def _try_out(batch: Batch, bundle: Bundle) -> None:
    batch.join([Submission(Query((bundle.manifest.tokens.end,) * 2, max_tokens=2), kv_bytes=0)])
    while batch:
        batch.step()


def _log_failure(message: str, error: BaseException) -> None:
    """The engine sees no text, so here an exception's message is safe to log."""
    _log.error(message, exc_info=error, extra={"fields": {"cause": first_line(error)}})
