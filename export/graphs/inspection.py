"""The inspect graph: attention weights for one source and its finished target."""

import onnx_ir as ir
import torch
from torch import Tensor, nn

from tolka.export.graphs.projections import Projections
from tolka.export.graphs.skeletons import SOURCE, TARGET
from tolka.export.graphs.tracing import trace
from tolka.model.attention import Attention, scaled_dot_product
from tolka.model.transformer import Transformer
from tolka.service.manifest import Shape


class _Recorder:
    """Plain attention that keeps its weights. It is float32 in any bundle, since raw scores can overflow float16."""

    def __init__(self, bias: Tensor) -> None:
        self.bias = bias
        self.weights: list[Tensor] = []

    def __call__(self, layer: Attention, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        query, key, value = (layer.split_heads(part[None].float()) for part in (query, key, value))
        mixed, weights = scaled_dot_product(query, key, value, self.bias, layer.scale)
        self.weights.append(weights)
        return mixed.squeeze(0)


class Inspect(nn.Module):
    def __init__(self, model: Transformer, projections: Projections, shape: Shape) -> None:
        super().__init__()
        self.encoder, self.decoder, self.projections = model.encoder, model.decoder, projections
        source, target = torch.arange(shape.max_source_tokens), torch.arange(shape.max_target_tokens)
        self.encoder_bias = nn.Buffer(model.encoder.bias(source, source)[None].contiguous())
        self.decoder_bias = nn.Buffer(model.decoder.bias(target, target)[None].contiguous())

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
        return tuple(torch.cat(recorder.weights) for recorder in (encoder, decoder, cross))


def inspect_graph(model: Transformer, projections: Projections, shape: Shape) -> ir.Model:
    inputs = {
        f"{side}_ids": (torch.ones(length, dtype=torch.int32), {0: side})
        for side, length in (("source", SOURCE), ("target", TARGET))
    }
    return trace(Inspect(model, projections, shape), inputs, ["encoder", "decoder", "cross"])
