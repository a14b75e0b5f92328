"""The one place that imports onnxruntime, because it reads its switches from the environment."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The tiled attention kernel splits its sums by thread count, so a row's scores would depend on the load.
os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"

import onnxruntime as ort

__all__ = ["Session", "cpu_session", "first_line", "ort", "session_options"]

Session = Any  # onnxruntime ships no types
_FATAL_ONLY = 4  # failures reach us as exceptions


def session_options(threads: int = 1) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    # Export has chosen the operators. A further fusion could bring back one scale for the whole batch.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for every shape ever seen
    return options


def first_line(error: BaseException) -> str:
    """onnxruntime's messages open with source paths and C++ signatures, so the end is kept."""
    return str(error).strip().partition("\n")[0][-200:].rstrip(". ")


def cpu_session(graph: Path, threads: int = 1) -> Session:
    options = session_options(threads)
    options.add_session_config_entry("session.intra_op.spin_duration_us", "200")
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
