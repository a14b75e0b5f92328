"""Reads a bundle's graphs, with the type of every tensor."""

import onnx


def typed_graph(bundle, name):
    """The model without its large weights, and each tensor's element type as numpy names it."""
    model = onnx.shape_inference.infer_shapes(onnx.load(bundle.graph(name), load_external_data=False), check_type=True)
    graph = model.graph
    types = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    types |= {each.name: each.data_type for each in graph.initializer}
    return model, {name: onnx.helper.tensor_dtype_to_np_dtype(kind).name for name, kind in types.items()}
