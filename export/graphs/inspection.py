"""The inspect graph: attention weights for one source and its finished target."""

import onnx
import onnx_ir as ir
import torch
from onnx_ir.passes.common import InlinePass, LiftConstantsToInitializersPass, NameFixPass
from torch import Tensor, nn
from torch.onnx.ops import symbolic_multi_out

from tolka.export.graphs.operators import OPSET
from tolka.export.graphs.projections import Projections
from tolka.export.graphs.skeletons import SOURCE, TARGET
from tolka.export.graphs.tracing import trace
from tolka.model.attention import Attention
from tolka.model.transformer import Transformer
from tolka.service.manifest import Shape

# `scaled_dot_product`, from and to (positions, heads * head_dim). It is traced as one operator and written out
# afterwards, since tracing these steps in every layer takes longer than all the rest of the graph.
_DOMAIN = "tolka"
_ATTEND = f"""
<domain: "{_DOMAIN}", opset_import: ["": {OPSET}]>
Attend <by_head, scale> (query, key, value, bias) => (mixed, weights) {{
    by_head = Constant <value_ints: ints = @by_head> ()
    scale = Constant <value_float: float = @scale> ()
    query_parts = Reshape (query, by_head)
    key_parts = Reshape (key, by_head)
    value_parts = Reshape (value, by_head)
    queries = Transpose <perm = [1, 0, 2]> (query_parts)
    keys = Transpose <perm = [1, 2, 0]> (key_parts)
    values = Transpose <perm = [1, 0, 2]> (value_parts)
    products = MatMul (queries, keys)
    scaled = Mul (products, scale)
    scores = Add (scaled, bias)
    weights = Softmax <axis = -1> (scores)
    by_head_mixed = MatMul (weights, values)
    mixed_parts = Transpose <perm = [1, 0, 2]> (by_head_mixed)
    by_position = Constant <value_ints = [0, -1]> ()
    mixed = Reshape (mixed_parts, by_position)
}}
"""


class _Recorder:
    """Plain attention that keeps its weights. It is float32 in any bundle, since raw scores can overflow float16."""

    def __init__(self, bias: Tensor) -> None:
        self.bias = bias
        self.weights: list[Tensor] = []

    def __call__(self, layer: Attention, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        mixed, weights = symbolic_multi_out(
            f"{_DOMAIN}::Attend",
            [*(part if part.dtype == torch.float32 else part.float() for part in (query, key, value)), self.bias],
            {"by_head": [0, layer.heads, -1], "scale": layer.scale},
            dtypes=[torch.float32] * 2,
            shapes=[query.shape, (layer.heads, query.shape[0], key.shape[0])],
            version=1,
        )
        self.weights.append(weights)
        return mixed


class Inspect(nn.Module):
    def __init__(self, model: Transformer, projections: Projections, shape: Shape) -> None:
        super().__init__()
        self.encoder, self.decoder, self.projections = model.encoder, model.decoder, projections
        source, target = torch.arange(shape.max_source_tokens), torch.arange(shape.max_target_tokens)
        self.encoder_bias = nn.Buffer(model.encoder.bias(source, source).contiguous())
        self.decoder_bias = nn.Buffer(model.decoder.bias(target, target).contiguous())

    def forward(self, source_ids: Tensor, target_ids: Tensor) -> tuple[Tensor, ...]:
        source, target = source_ids.shape[0], target_ids.shape[0]
        encoder = _Recorder(self.encoder_bias[..., :source, :source])
        decoder = _Recorder(self.decoder_bias[..., :target, :target])
        cross = _Recorder(torch.zeros(()))
        memory = self.encoder(
            source_ids,
            torch.arange(source),
            lambda layer, x: encoder(layer, layer.query(x), layer.key(x), layer.value(x)),
        )
        keys_and_values = iter(self.projections.source(memory).chunk(2 * len(self.decoder.layers), -1))
        packed = iter(self.projections.query_key_value)
        self.decoder(
            target_ids,
            torch.arange(target),
            lambda layer, x: decoder(layer, *next(packed)(x).chunk(3, -1)),
            lambda layer, x: cross(layer, layer.query(x), next(keys_and_values), next(keys_and_values)),
        )
        return tuple(torch.stack(recorder.weights) for recorder in (encoder, decoder, cross))


def inspect_graph(model: Transformer, projections: Projections, shape: Shape) -> ir.Model:
    inputs = {
        f"{side}_ids": (torch.ones(length, dtype=torch.int32), {0: side})
        for side, length in (("source", SOURCE), ("target", TARGET))
    }
    graph = trace(Inspect(model, projections, shape), inputs, ["encoder", "decoder", "cross"])
    attend = ir.from_proto(onnx.parser.parse_function(_ATTEND))
    graph.functions[attend.identifier()] = attend
    lift = LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)
    graph = ir.passes.Sequential(InlinePass(), lift, NameFixPass())(graph).model
    del graph.opset_imports[_DOMAIN]
    return graph
