"""A bundle's fused graphs, loaded and ready to run."""

from collections.abc import Set
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from tolka.service.engine.bundle import Bundle
from tolka.service.engine.cpu import shelf
from tolka.service.engine.cpu.c_api import Operators, Session, SharedWeights
from tolka.service.engine.cpu.target import Target


class FusedSessions(NamedTuple):
    encode: Session
    step: Session


@cache
def operators(target: Target) -> Operators:
    return Operators(shelf.fetch("kernels", target, ["kernels"]).arrays, target)


def open_fused(bundle: Bundle, thread_counts: Set[int]) -> dict[int, FusedSessions]:
    """Sessions for each number of threads. The weights are in memory once, for all of them and for all workers."""
    target = Target.chosen()
    with ThreadPoolExecutor(1) as beside:  # on a first start, the two are made at the same time
        loading = beside.submit(operators, target)
        job = "graphs", str(bundle.folder), bundle.fingerprint
        entry = shelf.fetch("graphs", (bundle.fingerprint, target.plain_avx2), job)
    weights = dict(entry.arrays)
    if "refusal" in weights:
        raise shelf.UnfusedError(weights["refusal"].tobytes().decode())
    graphs = [weights.pop(name).tobytes() for name in FusedSessions._fields]
    shared = SharedWeights(weights)
    sessions = {
        threads: FusedSessions(*(Session(graph, shared, loading.result(), threads) for graph in graphs))
        for threads in thread_counts
    }
    entry.let_go()  # of the weights that onnxruntime has packed
    return sessions
