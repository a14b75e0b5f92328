"""The CUDA graphs, against what is known of the provider's kernels."""

from collections import Counter

import onnx
import pytest

from tests.service.engine.cuda.graphs import typed_graph
from tests.service.engine.cuda.kernels import KERNELS, ONNXRUNTIME, OPSET, SPLIT_PARTS_BY_VALUE
from tests.toy import FAMILIES
from tolka.service.engine.conventions import cache_names
from tolka.service.engine.runtime import onnxruntime

ALWAYS = [("t5-small", "float16"), ("marian", "float16"), ("gated-t5", "float32")]
OTHERS = [(family, kind) for family in FAMILIES for kind in ("float16", "float32") if (family, kind) not in ALWAYS]


@pytest.fixture(params=[*ALWAYS, *(pytest.param(each, marks=pytest.mark.slow) for each in OTHERS)], ids="-".join)
def bundle(request, toy_for):
    return request.getfixturevalue("t5_half") if request.param[0] == "t5-small" else toy_for(*request.param)[1]


def test_the_kernel_table_is_for_the_installed_onnxruntime():
    assert onnxruntime().__version__.startswith(f"{ONNXRUNTIME}.")


@pytest.mark.parametrize("name", ["encode", "step", "move", "inspect"])
def test_every_node_has_a_cuda_kernel(bundle, name):
    model, types = typed_graph(bundle, name)
    assert [(each.domain, each.version) for each in model.opset_import] == [("", OPSET)]
    assert model.graph.node and not model.functions
    for node in model.graph.node:
        kernel, schema = KERNELS[node.op_type], onnx.defs.get_schema(node.op_type, OPSET)
        assert schema.since_version == kernel.since, node.op_type
        for tensors, declared in ((node.input, schema.inputs), (node.output, schema.outputs)):
            for index, tensor in enumerate(tensors):
                parameter = declared[min(index, len(declared) - 1)].type_str  # the last may repeat
                if tensor and not parameter.startswith("tensor("):  # type inference has checked the fixed ones
                    assert types[tensor] in kernel.types[parameter], (node.op_type, tensor)
        if node.op_type == "Attention":  # its kernels have one type for all three parameters
            assert len({types[tensor] for tensor in node.input[:4] if tensor}) == 1


@pytest.mark.parametrize("name", ["step", "move"])
def test_the_host_has_no_part_in(bundle, name):
    graph = typed_graph(bundle, name)[0].graph
    constants = {each.name for each in graph.initializer}
    for node in graph.node:
        kernel = KERNELS[node.op_type]
        assert kernel.capturable, node.op_type
        # Anything else would be copied from the device, or computed on the host.
        assert {tensor for index, tensor in enumerate(node.input) if index in kernel.host_inputs} <= constants
        if node.op_type == "Split":
            assert len(node.input) == 1 and len(node.output) <= SPLIT_PARTS_BY_VALUE


@pytest.mark.parametrize(
    ("name", "side", "operator"),
    [("step", "target", "TensorScatter"), ("encode", "pool", "ScatterND")],
)
def test_caches_go_straight_through_their_scatter(bundle, name, side, operator):
    """With any node between, the scatter would have a buffer of its own, and the whole cache would be copied."""
    graph = typed_graph(bundle, name)[0].graph
    scattered = {node.input[0]: node.output[0] for node in graph.node if node.op_type == operator}
    assert scattered == {cache: f"new_{cache}" for cache in cache_names(side, bundle.manifest.shape.decoder_layers)}


def test_t5_keeps_its_feed_forward_output_and_residual_stream_in_float32(t5_half):
    model, types = typed_graph(t5_half, "step")
    layers = t5_half.manifest.shape.decoder_layers
    found = Counter((node.op_type, types[node.output[0]]) for node in model.graph.node)
    assert (found["Gemm", "float32"], found["Gemm", "float16"]) == (layers, 5 * layers + 1)
    assert (found["Add", "float32"], found["Add", "float16"]) == (3 * layers, 0)
    assert found["Attention", "float16"] == 2 * layers
    assert types["scores"] == "float32"


def test_weights_are_stored_once(t5_half):
    def places(name):
        tensors = typed_graph(t5_half, name)[0].graph.initializer
        return {str(each.external_data) for each in tensors if each.external_data and len(each.dims) == 2}

    assert places("encode") & places("step")  # the embedding table
    assert places("inspect") <= places("encode") | places("step")
