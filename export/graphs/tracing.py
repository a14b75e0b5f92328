"""A PyTorch module -> an ONNX graph."""

import gc
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import opset18
from torch import Tensor, nn
from torch.onnx._internal.exporter._registration import ONNXRegistry

from tolka.export.graphs.operators import OPSET

Inputs = Mapping[str, tuple[Tensor, Mapping[int, str]]]
"""By name: an example, and the names of its dynamic axes."""

_registry = cache(ONNXRegistry.from_torchlib)  # torch would build it anew for each graph, which takes a second


def trace(module: nn.Module, inputs: Inputs, outputs: Sequence[str], lists: Sequence[Inputs] = ()) -> ir.Model:
    """`inputs` are the module's tensor arguments, and `lists` those after them that are lists of tensors."""

    def examples(group: Inputs) -> list[Tensor]:
        return [example for example, _ in group.values()]

    def dynamic(group: Inputs) -> list[dict[int, Any]]:
        return [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in group.values()]

    named = {name: axes for group in (inputs, *lists) for name, (_, axes) in group.items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it could also export
    torch.fx.config.do_not_emit_stack_traces = True  # a tenth of the time, for notes that are dropped
    with (
        warnings.catch_warnings(action="ignore", category=FutureWarning),  # about torch's own insides
        _without_decomposing(),
        patch.object(ONNXRegistry, "from_torchlib", staticmethod(_registry)),
        _without_collecting(),
    ):
        program = torch.onnx.export(
            module.eval(),
            (*examples(inputs), *map(examples, lists)),
            dynamic_shapes=(*dynamic(inputs), *map(dynamic, lists)),
            input_names=list(named),
            output_names=outputs,
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.to.dtype: _cast},
            verbose=False,
        )
    assert program is not None
    _tidy(program.model, named)
    return program.model


def _cast(x: Any, dtype: int) -> Any:
    return x if x.dtype == dtype else opset18.Cast(x, to=dtype)


def _without_decomposing() -> AbstractContextManager[object]:
    """That traces everything a second time, and the exporter knows all of our operators but `to` as they are."""
    return patch.object(torch.export.ExportedProgram, "run_decompositions", lambda program, *_: program)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The tracer makes millions of objects, and each full collection would walk all of torch's as well."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
