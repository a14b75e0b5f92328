"""The one place that imports onnxruntime's Python module, because both it and the C library read the environment."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The tiled attention kernel splits its sums by thread count, so a row's scores would depend on the load.
os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"

Session = Any  # onnxruntime ships no types
FATAL_ONLY = 4  # a level of logging; failures reach us as exceptions
SPIN_SETTING = ("session.intra_op.spin_duration_us", "200")  # long enough to span the gap between two steps


def onnxruntime() -> Any:
    """On first use: it is a second copy of the runtime, which fused graphs do not need."""
    import onnxruntime

    return onnxruntime


def runtime_version() -> str:
    from importlib.metadata import distributions

    return next(each.version for name in ("onnxruntime-gpu", "onnxruntime") for each in distributions(name=name))


def session_options(threads: int = 1) -> Any:
    options = onnxruntime().SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    # Export has chosen the operators. A further fusion could bring back one scale for the whole batch.
    options.graph_optimization_level = onnxruntime().GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for every shape ever seen
    return options


def first_line(error: BaseException) -> str:
    """onnxruntime's messages open with source paths and C++ signatures, so the end is kept."""
    return str(error).strip().partition("\n")[0][-200:].rstrip(". ")


def cpu_session(graph: Path, threads: int = 1) -> Session:
    options = session_options(threads)
    options.add_session_config_entry(*SPIN_SETTING)
    return onnxruntime().InferenceSession(graph, options, providers=["CPUExecutionProvider"])
