"""Finds out whether CUDA can really be used, by using it."""

import io
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import numpy as np

from tolka.service.engine.cuda.driver import CudaUnusableError, Gpu, visible_gpus
from tolka.service.engine.cuda.provider import Provider
from tolka.service.engine.runtime import FATAL_ONLY, first_line, onnxruntime

_CUDA_MAJOR = 13  # that onnxruntime-gpu is built for
_BUILT_FOR = ((7, 5), (8, 0), (8, 6), (8, 9), (9, 0), (12, 0))  # with no PTX, from which a driver could serve others


@cache
def usable_gpus() -> list[Gpu]:
    """Every visible GPU, once each has run a graph. Nothing is printed, and with no driver nothing is loaded."""
    gpus = visible_gpus(_CUDA_MAJOR)
    ort = onnxruntime()
    if "CUDAExecutionProvider" not in ort.get_available_providers():
        raise CudaUnusableError("the installed onnxruntime is not onnxruntime-gpu")
    ort.set_default_logger_severity(FATAL_ONLY)
    with redirect_stdout(io.StringIO()) as complaints:  # standard output may be carrying a translation
        ort.preload_dlls()
    for gpu in gpus:
        try:
            _run_example(Provider("cuda", gpu.number))
        except Exception as error:  # onnxruntime's have no narrower base
            if "Failed to load" in complaints.getvalue():
                raise CudaUnusableError("its libraries are missing; `pip install 'tolka[cuda]'` brings them") from error
            if not _has_code_for(gpu):
                chips = ", ".join(f"sm_{major}{minor}" for major, minor in _BUILT_FOR)
                raise CudaUnusableError(
                    f"GPU {gpu.number}, {gpu.name}, is sm_{gpu.generation[0]}{gpu.generation[1]}, "
                    f"and onnxruntime has code only for {chips}"
                ) from error
            raise CudaUnusableError(f"GPU {gpu.number}, {gpu.name}, fails: {first_line(error)}") from error
    return gpus


def _has_code_for(gpu: Gpu) -> bool:
    """Code also runs on later chips of the same major generation."""
    return any(major == gpu.generation[0] and minor <= gpu.generation[1] for major, minor in _BUILT_FOR)


def _run_example(provider: Provider) -> None:
    graph = Path(onnxruntime().__file__).parent / "datasets" / "sigmoid.onnx"
    session = provider.session(graph, None, device_only=True)
    (given,) = session.get_inputs()
    session.run(None, {given.name: np.zeros(given.shape, np.float32)})
