"""One single-threaded worker for each core; a worker that is alone at work borrows the idle cores."""

import threading
from collections.abc import Callable, Sequence

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu_pool import CpuPool, CpuSessions
from tolka.service.engine.cpus import usable_cpus
from tolka.service.engine.pool import Pool
from tolka.service.engine.runtime import Session, cpu_session
from tolka.service.options import MIB, Options

_ROWS = 64
_KV_BYTES_PER_WORKER = 256 * MIB
_MAX_THREADS_PER_RUN = 4  # a step's products are too small to share out further


class CpuBackend:
    cheap_pools = True

    def __init__(self, bundles: Sequence[Bundle], options: Options, alone: Callable[[], bool]) -> None:
        self.workers = options.threads or usable_cpus()
        self.kv_memory_bytes = options.kv_memory_bytes or self.workers * _KV_BYTES_PER_WORKER
        self._alone = alone
        threads = min(self.workers, _MAX_THREADS_PER_RUN)
        self._narrow = {bundle: CpuSessions.open(bundle) for bundle in bundles}
        self._wide = {bundle: CpuSessions.open(bundle, threads) for bundle in bundles} if threads > 1 else self._narrow
        self._inspectors: dict[Bundle, Session] = {}
        self._loading = threading.Lock()

    def new_pool(self, bundle: Bundle, worker: int) -> Pool:
        return CpuPool(bundle.manifest.shape, _ROWS, lambda: (self._wide if self._alone() else self._narrow)[bundle])

    def inspect_session(self, bundle: Bundle, worker: int) -> Session:
        with self._loading:
            if bundle not in self._inspectors:
                self._inspectors[bundle] = cpu_session(bundle.graph("inspect"))
            return self._inspectors[bundle]
