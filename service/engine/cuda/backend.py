"""One worker for each GPU, with a pool of its own for every model."""

import math
import threading
from collections.abc import Sequence

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cuda.pool import CudaPool, CudaSessions
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.pool import Pool
from tolka.service.engine.runtime import Session, first_line
from tolka.service.errors import SetupError
from tolka.service.messages import MAX_BEAM_SIZE
from tolka.service.options import MIB

MAX_ROWS = 256


class CudaBackend:
    cheap_pools = False

    def __init__(self, bundles: Sequence[Bundle], providers: Sequence[Provider], budget_bytes: int) -> None:
        """Every pool gets the same number of rows: as many as the budget holds."""
        self.workers = len(providers)
        bytes_per_row = self.workers * sum(map(_row_bytes, bundles))
        self._rows = min(MAX_ROWS, budget_bytes // bytes_per_row)
        if self._rows < MAX_BEAM_SIZE:
            raise SetupError(
                f"A KV memory of {budget_bytes // MIB} MiB cannot hold a beam of {MAX_BEAM_SIZE} for each model on "
                f"each GPU. Set --kv-memory to {math.ceil(MAX_BEAM_SIZE * bytes_per_row / MIB)} or more."
            )
        self.kv_memory_bytes = self._rows * bytes_per_row
        self._bundles, self._providers = bundles, providers
        self._pools: dict[int, dict[Bundle, Pool]] = {}
        self._inspectors: dict[tuple[Bundle, int], Session] = {}
        self._turn, self._all_done = threading.Lock(), threading.Barrier(self.workers)
        self._failure: SetupError | None = None

    def new_pool(self, bundle: Bundle, worker: int) -> Pool:
        """A worker's first call makes all its pools, and returns once every worker has made its own.

        While one thread records a CUDA graph, an allocation or a copy by any other, on any GPU, is an error.
        """
        if worker not in self._pools:
            with self._turn:
                self._pools[worker] = {} if self._failure else self._open_pools(self._providers[worker])
            self._all_done.wait()
        if self._failure:
            raise self._failure
        return self._pools[worker][bundle]

    def inspect_session(self, bundle: Bundle, worker: int) -> Session:
        if (bundle, worker) not in self._inspectors:
            provider = self._providers[worker]
            self._inspectors[bundle, worker] = provider.session(bundle.graph("inspect"), bundle, device_only=False)
        return self._inspectors[bundle, worker]

    def _open_pools(self, provider: Provider) -> dict[Bundle, Pool]:
        pools: dict[Bundle, Pool] = {}
        try:
            # Weights first: the pools' allocator reserves ahead, and takes less only when memory has run out.
            sessions = {bundle: CudaSessions.open(bundle, provider, self._rows) for bundle in self._bundles}
            for bundle in self._bundles:
                pools[bundle] = pool = CudaPool(bundle.manifest.shape, sessions[bundle])
                pool.capture()
        except Exception as error:  # kept for all workers to raise, so that none is left waiting for this one
            self._failure = SetupError(
                f"GPU {provider.number} could not load the models ({first_line(error)}). "
                "If its memory is full, lower --kv-memory or serve fewer models."
            )
            self._failure.__cause__ = error
        return pools


def _row_bytes(bundle: Bundle) -> int:
    shape = bundle.manifest.shape
    return (shape.max_source_tokens + shape.max_target_tokens) * bundle.bytes_per_position
