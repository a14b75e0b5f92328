"""A PyTorch module -> an ONNX graph, with its weights held apart so that no size limit of protobuf applies."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
import onnx_ir
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tolka.export.graphs.operators import OPSET

Inputs = Mapping[str, tuple[Tensor, Mapping[int, str]]]
"""By name: an example, and the names of its dynamic axes."""


@dataclass
class Graph:
    model: onnx.ModelProto  # without initializers
    weights: dict[str, NDArray[Any]]

    def prune(self) -> None:
        """Drop the nodes and weights that no output needs."""
        graph = self.model.graph
        needed = {output.name for output in graph.output}
        for index in reversed(range(len(graph.node))):
            if needed.isdisjoint(filter(None, graph.node[index].output)):
                del graph.node[index]
            else:
                needed.update(graph.node[index].input)
        self.weights = {name: value for name, value in self.weights.items() if name in needed}


def trace(module: nn.Module, inputs: Inputs, outputs: Sequence[str], lists: Sequence[Inputs] = ()) -> Graph:
    """`inputs` are the module's tensor arguments, and `lists` those after them that are lists of tensors."""

    def examples(group: Inputs) -> list[Tensor]:
        return [example for example, _ in group.values()]

    def dynamic(group: Inputs) -> list[dict[int, Any]]:
        return [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in group.values()]

    named = {name: axes for group in (inputs, *lists) for name, (_, axes) in group.items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it could also export
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about torch's own insides
        program = torch.onnx.export(
            module.eval(),
            (*examples(inputs), *map(examples, lists)),
            dynamic_shapes=(*dynamic(inputs), *map(dynamic, lists)),
            input_names=list(named),
            output_names=outputs,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    weights = {
        name: value.const_value.numpy()
        for name, value in program.model.graph.initializers.items()
        if value.const_value is not None
    }
    program.model.graph.initializers.clear()
    model = onnx_ir.to_proto(program.model)
    _tidy(model.graph, named)
    return Graph(model, weights)


def _tidy(graph: onnx.GraphProto, axes: Mapping[str, Mapping[int, str]]) -> None:
    """Name the axes, and drop the tracer's notes, which hold the exporting machine's paths."""
    names = {
        value.type.tensor_type.shape.dim[axis].dim_param: name
        for value in graph.input
        for axis, name in axes[value.name].items()
    }
    for value in (*graph.input, *graph.output):
        del value.metadata_props[:]
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param in names:
                dimension.dim_param = names[dimension.dim_param]
    for node in graph.node:
        del node.metadata_props[:]
    del graph.metadata_props[:]
    del graph.value_info[:]
