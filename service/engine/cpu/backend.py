"""One single-threaded worker for each core; a worker that is alone at work borrows the idle cores."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.fused_graphs import open_fused
from tolka.service.engine.cpu.fused_pool import FusedPool
from tolka.service.engine.cpu.shelf import UnfusedError
from tolka.service.engine.cpu.stock_pool import StockPool, StockSessions
from tolka.service.engine.cpus import usable_cpus
from tolka.service.engine.pool import Pool
from tolka.service.engine.runtime import Session, cpu_session
from tolka.service.options import MIB, Options

T = TypeVar("T")

_log = logging.getLogger(__name__)

_ROWS = 64
_KV_BYTES_PER_WORKER = 256 * MIB
_MAX_THREADS_PER_RUN = 4  # a step's products are too small to share out further


class CpuBackend:
    cheap_pools = True

    def __init__(self, bundles: Sequence[Bundle], options: Options, alone: Callable[[], bool]) -> None:
        self.workers = options.threads or usable_cpus()
        self.kv_memory_bytes = options.kv_memory_bytes or self.workers * _KV_BYTES_PER_WORKER
        self._alone, self._most_threads = alone, min(self.workers, _MAX_THREADS_PER_RUN)
        self._pool_makers = {bundle: self._load(bundle) for bundle in bundles}
        self._inspectors: dict[Bundle, Session] = {}
        self._loading = threading.Lock()

    def new_pool(self, bundle: Bundle, worker: int) -> Pool:
        return self._pool_makers[bundle]()

    def inspect_session(self, bundle: Bundle, worker: int) -> Session:
        with self._loading:
            if bundle not in self._inspectors:
                self._inspectors[bundle] = cpu_session(bundle.graph("inspect"))
            return self._inspectors[bundle]

    def _load(self, bundle: Bundle) -> Callable[[], Pool]:
        shape, thread_counts = bundle.manifest.shape, {1, self._most_threads}
        if bundle.manifest.precision == "int8":
            try:
                return partial(FusedPool, shape, _ROWS, self._by_load(open_fused(bundle, thread_counts)))
            except (UnfusedError, OSError) as cause:
                _log.warning("The bundle %s runs unfused, at about half the speed: %s.", bundle.folder, cause)
        sessions = {threads: StockSessions.open(bundle, threads) for threads in thread_counts}
        return partial(StockPool, shape, _ROWS, self._by_load(sessions))

    def _by_load(self, by_threads: Mapping[int, T]) -> Callable[[], T]:
        alone, narrow, wide = self._alone, by_threads[1], by_threads[self._most_threads]
        return lambda: wide if alone() else narrow
