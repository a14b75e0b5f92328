"""Collects a fused graph's nodes. Its weights stay outside, where all graphs and sessions can share them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tolka.service.engine.cpu.layout import ANY_FILE, DOMAIN
from tolka.service.engine.cpu.shelf import Arrays

_INLINE_BYTES = 64
_NOWHERE = {"location": ANY_FILE.name, "offset": str(1 << 40)}  # a read would fail, and not give wrong numbers
_NUMBER_TYPES = {float: np.float32, bool: np.bool_}


class GraphBuilder:
    def __init__(self, weights: Arrays) -> None:
        """Adds to `weights`, where equal arrays are kept once."""
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, TensorProto] = {}

    def add(self, kind: str, *inputs: Any, outputs: int | Sequence[str] = 1, domain: str = DOMAIN) -> list[str]:
        """An input is a value's name, an array or a number."""
        name = f"{kind}_{len(self._nodes)}"
        names = [f"{name}.{index}" for index in range(outputs)] if isinstance(outputs, int) else list(outputs)
        given = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, given, names, name, domain=domain))
        return names

    def finish(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> bytes:
        """Both give each name's type."""
        declared = [
            [helper.make_tensor_value_info(name, _element(dtype), None) for name, dtype in side.items()]
            for side in (inputs, outputs)
        ]
        graph = helper.make_graph(self._nodes, "fused", declared[0], declared[1], list(self._constants.values()))
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString()

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, _NUMBER_TYPES.get(type(value)), order="C")
        name = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:24]
        if array.nbytes <= _INLINE_BYTES:
            self._constants[name] = numpy_helper.from_array(array, name)
        else:
            self._weights.setdefault(name, array)
            tensor = self._constants[name] = TensorProto(name=name, dims=array.shape, data_type=_element(array.dtype))
            tensor.data_location = TensorProto.EXTERNAL
            for key, entry in _NOWHERE.items():
                tensor.external_data.add(key=key, value=entry)
        return name


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
