"""Reads a bundle's graphs, with the type of every tensor."""

import onnx

from tolka.service.engine.cuda.memory import moves_for


def typed_graph(bundle, name, moves=None):
    """The model as it is run, without its large weights, and each tensor's element type as numpy names it."""
    moves = moves or moves_for(bundle.manifest.shape, 8)
    made = {"move": moves.graph, "step": lambda: moves.before_step(bundle.graph(name))}
    model = onnx.load_from_string(made.get(name, bundle.graph(name).read_bytes)())
    model = onnx.shape_inference.infer_shapes(model, check_type=True)
    graph = model.graph
    types = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    types |= {each.name: each.data_type for each in graph.initializer}
    return model, {name: onnx.helper.tensor_dtype_to_np_dtype(kind).name for name, kind in types.items()}
