"""A PyTorch module -> an ONNX graph."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from tolka.export.graphs.operators import OPSET

Inputs = Mapping[str, tuple[Tensor, Mapping[int, str]]]
"""By name: an example, and the names of its dynamic axes."""


def trace(module: nn.Module, inputs: Inputs, outputs: Sequence[str], lists: Sequence[Inputs] = ()) -> ir.Model:
    """`inputs` are the module's tensor arguments, and `lists` those after them that are lists of tensors."""

    def examples(group: Inputs) -> list[Tensor]:
        return [example for example, _ in group.values()]

    def dynamic(group: Inputs) -> list[dict[int, Any]]:
        return [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in group.values()]

    named = {name: axes for group in (inputs, *lists) for name, (_, axes) in group.items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it could also export
    torch.fx.config.do_not_emit_stack_traces = True  # a tenth of the time, for notes that are dropped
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
    _tidy(program.model, named)
    return program.model


def _tidy(model: ir.Model, axes: Mapping[str, Mapping[int, str]]) -> None:
    """Name the axes. Drop the tracer's notes, which hold the exporting machine's paths, and the types that it found."""
    graph = ClearMetadataAndDocStringPass()(model).model.graph
    shapes = {each.name: each.shape or () for each in graph.inputs}
    names = {str(shapes[given][axis]): name for given in axes for axis, name in axes[given].items()}
    inner = (value for node in graph for value in node.outputs)
    for value in (*graph.inputs, *graph.initializers.values(), *inner):
        value.metadata_props.clear()
        if value.shape is not None and (value.is_graph_input() or value.is_graph_output()):
            value.shape = ir.Shape([names.get(str(length), length) for length in value.shape])
        else:
            value.shape = value.type = None
