"""Runs one of our operators, or one of the stock ones that it replaces."""

import ctypes
import mmap

import numpy as np
from onnx import helper

from tolka.service.engine.cpu.c_api import Session, SharedWeights, Tensors
from tolka.service.engine.cpu.fused_graphs import operators
from tolka.service.engine.cpu.fusing.graph_builder import GraphBuilder
from tolka.service.engine.cpu.target import Target
from tolka.service.engine.runtime import onnxruntime, session_options


def guarded(values):
    """A copy that ends where a page begins which can be neither read nor written."""
    pages = -(-values.nbytes // mmap.PAGESIZE)
    memory = mmap.mmap(-1, (pages + 1) * mmap.PAGESIZE)
    end = np.frombuffer(memory, np.uint8).ctypes.data + pages * mmap.PAGESIZE
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = np.ndarray(values.shape, values.dtype, memory, pages * mmap.PAGESIZE - values.nbytes)
    copy[...] = values
    return copy


def fused(kind, *inputs, like, threads=1):
    """`like` gives each output's shape and type. Every array has a guard page, and inputs are updated in place."""
    given = {f"in_{n}": guarded(each) for n, each in enumerate(inputs) if isinstance(each, np.ndarray)}
    wanted = {f"out_{n}": guarded(np.zeros(*each)) for n, each in enumerate(like)}
    graph = GraphBuilder({})
    graph.add(kind, *(f"in_{n}" if f"in_{n}" in given else each for n, each in enumerate(inputs)), outputs=wanted)
    text = graph.finish(*({name: array.dtype for name, array in side.items()} for side in (given, wanted)))
    session = Session(text, SharedWeights({}), operators(Target.chosen()), threads)
    session.run(Tensors(given), Tensors(wanted))
    for name, array in given.items():
        inputs[int(name.removeprefix("in_"))][...] = array
    return list(wanted.values())


def stock(kind, *inputs, outputs=1, **attributes):
    given = {f"in_{n}": np.asarray(each, order="C") for n, each in enumerate(inputs)}
    names = [f"out_{n}" for n in range(outputs)]
    element = helper.np_dtype_to_tensor_dtype
    graph = helper.make_graph(
        [helper.make_node(kind, list(given), names, **attributes)],
        kind,
        [helper.make_tensor_value_info(name, element(each.dtype), None) for name, each in given.items()],
        [helper.make_empty_tensor_value_info(name) for name in names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11).SerializeToString()
    found = onnxruntime().InferenceSession(model, session_options(), ["CPUExecutionProvider"]).run(None, given)
    return found if outputs > 1 else found[0]
