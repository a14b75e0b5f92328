"""The engine: token ids in, token ids out, for several models on one set of workers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolka.service.engine.backend import Backend
from tolka.service.engine.bundle import Bundle
from tolka.service.engine.scheduling.dispatch import Dispatch, Errand, Lane
from tolka.service.engine.scheduling.search import Hypothesis, Query
from tolka.service.engine.scheduling.submission import Caller, Result, Submission
from tolka.service.engine.scheduling.worker import Worker
from tolka.service.errors import InvalidRequestError, UnavailableError
from tolka.service.telemetry.metrics import Metrics


class AttentionWeights(NamedTuple):
    encoder: NDArray[np.float32]  # (layers, heads, source, source)
    decoder: NDArray[np.float32]  # (layers, heads, target, target)
    cross: NDArray[np.float32]  # (layers, heads, target, source)


class Engine:
    def __init__(
        self, names: dict[Bundle, str], open_backend: Callable[[Callable[[], bool]], Backend], metrics: Metrics
    ) -> None:
        """Returns once every worker is warm. `open_backend` is given a way to ask if a worker is alone at work."""
        self._dispatch = Dispatch()
        self._backend = open_backend(self._dispatch.alone)
        metrics.queue_depth.set_function(lambda: self._dispatch.depth)
        metrics.kv_capacity_bytes.set(self._backend.kv_memory_bytes)
        self._workers = [
            Worker(number, names, self._backend, self._dispatch, metrics) for number in range(self._backend.workers)
        ]
        for worker in self._workers:
            worker.start()
        for worker in self._workers:
            worker.warm.result()

    @property
    def workers(self) -> int:
        return len(self._workers)

    @property
    def healthy(self) -> bool:
        return not self._dispatch.closed

    def saturated(self) -> bool:
        """Whether sentences are waiting for rows."""
        return self._dispatch.depth > 0

    def submit(
        self, bundle: Bundle, query: Query, caller: Caller, result: Result[list[Hypothesis]], follow_up: bool = False
    ) -> None:
        """Cancelling the result frees the sentence's rows at the next step."""
        _check_lengths(bundle, len(query.source), query.max_tokens)
        positions = query.beam_size * (len(query.source) + query.max_tokens)
        sentence = Submission(query, positions * bundle.bytes_per_position, follow_up, result)
        self._dispatch.add(Lane(bundle, caller.short and self._backend.cheap_pools), caller, sentence)

    def inspect(
        self,
        bundle: Bundle,
        source: Sequence[int],
        target: Sequence[int],
        caller: Caller,
        result: Result[AttentionWeights],
    ) -> None:
        """`target` is the decoder's input, which begins with the start token."""
        _check_lengths(bundle, len(source), len(target))
        inputs = {"source_ids": np.array(source, np.int32), "target_ids": np.array(target, np.int32)}

        def run(worker: int) -> AttentionWeights:
            return AttentionWeights(*self._backend.inspect_session(bundle, worker).run(None, inputs))

        self._dispatch.add_errand(caller, Errand(run, result))

    def close(self) -> None:
        self._dispatch.close(UnavailableError("The translator has been closed."))
        for worker in self._workers:
            worker.join()


def _check_lengths(bundle: Bundle, source: int, target: int) -> None:
    shape = bundle.manifest.shape
    for tokens, limit in ((source, shape.max_source_tokens), (target, shape.max_target_tokens)):
        if tokens > limit:
            raise InvalidRequestError(f"A sentence has {tokens} tokens, and the model takes {limit}. Shorten it.")
