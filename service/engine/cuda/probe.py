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
            raise CudaUnusableError(f"GPU {gpu.number}, {gpu.name}, fails: {first_line(error)}") from error
    return gpus


def _run_example(provider: Provider) -> None:
    graph = Path(onnxruntime().__file__).parent / "datasets" / "sigmoid.onnx"
    session = provider.session(graph, "float32", device_only=True)
    (given,) = session.get_inputs()
    session.run(None, {given.name: np.zeros(given.shape, np.float32)})
