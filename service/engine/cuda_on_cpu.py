"""The CPU back end, extended to run CUDA bundles too: slowly, but through the very code that a GPU runs."""

from collections.abc import Callable, Sequence

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu.backend import CpuBackend
from tolka.service.engine.cuda.pool import CudaPool, CudaSessions
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.pool import Pool
from tolka.service.messages import MAX_BEAM_SIZE
from tolka.service.options import Options

_ROWS = 2 * MAX_BEAM_SIZE  # few, since each holds the longest source and target


class CudaOnCpuBackend(CpuBackend):
    def __init__(self, bundles: Sequence[Bundle], options: Options, alone: Callable[[], bool]) -> None:
        super().__init__([each for each in bundles if each.manifest.device == "cpu"], options, alone)
        for_cuda = [each for each in bundles if each.manifest.device == "cuda"]
        self._cuda_sessions = {bundle: CudaSessions.open(bundle, Provider("cpu"), _ROWS) for bundle in for_cuda}

    def new_pool(self, bundle: Bundle, worker: int) -> Pool:
        if bundle in self._cuda_sessions:
            return CudaPool(bundle.manifest.shape, self._cuda_sessions[bundle])
        return super().new_pool(bundle, worker)
