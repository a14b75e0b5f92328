"""An ONNX graph as nested expressions, for `match` statements to take apart."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import external_data_helper, helper, numpy_helper

_ONLY_LAYOUT = ("Reshape", "Squeeze", "Unsqueeze", "Cast")  # they change no value that the kernels would see


@dataclass(eq=False, repr=False)
class Op:
    """A node's first or any other output. An input is an `Op`, a constant, the name of a graph's input, or None."""

    kind: str
    inputs: list[Any]
    attributes: dict[str, Any]

    def __repr__(self) -> str:
        return self.kind


def read_expression(graph: Path, output: str) -> Op:
    loaded = onnx.load(graph, load_external_data=False).graph
    values: dict[str, Any] = {"": None} | {each.name: each.name for each in loaded.input}
    values |= {each.name: _constant(each, graph.parent) for each in loaded.initializer}
    for node in loaded.node:
        inputs = [values[name] for name in node.input]
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        value = inputs[0] if node.op_type in _ONLY_LAYOUT else Op(node.op_type, inputs, attributes)
        values |= dict.fromkeys(filter(None, node.output), value)
    found: Op = values[output]
    return found


def _constant(tensor: onnx.TensorProto, folder: Path) -> NDArray[Any]:
    if not external_data_helper.uses_external_data(tensor):
        return numpy_helper.to_array(tensor)
    place, dtype = external_data_helper.ExternalDataInfo(tensor), helper.tensor_dtype_to_np_dtype(tensor.data_type)
    return np.asarray(np.memmap(folder / Path(place.location).name, dtype, "r", place.offset or 0, tuple(tensor.dims)))
