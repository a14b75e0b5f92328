"""The graphs for CUDA. Their caches have a fixed capacity and stay on the device, where every graph updates them.

A cache is (batch, capacity, heads * head_dim), the layout that CUDA's attention kernels read with no transposing. To
be written, the same memory is seen as (slots, head_dim): `ScatterND` gives each index to one GPU thread,
so a whole row under one index would be moved a number at a time.
"""

import onnx_ir as ir
import torch
from torch import Tensor, nn

from tolka.export.graphs.operators import standard
from tolka.export.graphs.projections import Projections
from tolka.export.graphs.skeletons import BATCH, Encode, Step, cache_inputs, encode_inputs, renewed, step_inputs
from tolka.export.graphs.tracing import Inputs, trace
from tolka.model.attention import Attention
from tolka.model.transformer import Transformer
from tolka.service.manifest import Shape

_POOL_SLOTS, _WRITTEN_SLOTS = 1000, 11  # examples


def _attention(layer: Attention, query_key_value: list[Tensor], lengths: Tensor, bias: Tensor | None) -> Tensor:
    """Each row sees its first `lengths` keys."""
    query, inputs = query_key_value[0], [*query_key_value, bias, None, None, lengths]
    heads = {"q_num_heads": layer.heads, "kv_num_heads": layer.heads}
    return standard("Attention", inputs, query.shape, query.dtype, scale=layer.scale, **heads)


def _update(operator: str, cache: Tensor, *inputs: Tensor, **attributes: int) -> Tensor:
    return standard(operator, [cache, *inputs], cache.shape, cache.dtype, **attributes)


class CudaEncode(Encode):
    def mix(self, layer: Attention, query_key_value: list[Tensor], lengths: Tensor, bias: Tensor | None) -> Tensor:
        return _attention(layer, query_key_value, lengths, bias)

    def forward(self, ids: Tensor, lengths: Tensor, destinations: Tensor, caches: list[Tensor]) -> list[Tensor]:
        """`destinations` is (batch * source * heads, 1): the slot for each head of each token."""
        parts = self.keys_and_values(ids, lengths).chunk(len(caches), 1)
        return [
            _update("ScatterND", cache, destinations, part.reshape(-1, self.shape.head_dim))
            for cache, part in zip(caches, parts, strict=True)
        ]


class CudaStep(Step):
    """Nothing here may read a shape: that is work for the host, which a CUDA graph cannot record."""

    def forward(
        self, tokens: Tensor, positions: Tensor, source_lengths: Tensor, source: list[Tensor], target: list[Tensor]
    ) -> tuple[Tensor, ...]:
        bias, target_lengths = self.bias_at(positions), positions + 1
        sources, targets = iter(source), iter(target)
        updated: list[Tensor] = []

        def own(layer: Attention, packed: Tensor) -> Tensor:
            query, *key_value = packed[:, None].chunk(3, -1)
            updated.extend(_update("TensorScatter", next(targets), new, positions, axis=1) for new in key_value)
            return _attention(layer, [query, *updated[-2:]], target_lengths, bias).squeeze(1)

        def cross(layer: Attention, query: Tensor) -> Tensor:
            return _attention(layer, [query[:, None], next(sources), next(sources)], source_lengths, None).squeeze(1)

        return *self.candidates(tokens, positions, own, cross), *updated


def encode_graph(model: Transformer, projections: Projections, shape: Shape) -> ir.Model:
    slots = cache_inputs("pool", shape, (_POOL_SLOTS, shape.head_dim), {0: "slots"})
    destinations = torch.zeros(_WRITTEN_SLOTS, 1, dtype=torch.int64)
    inputs: Inputs = {**encode_inputs(torch.int64), "destinations": (destinations, {0: "moved"})}
    return trace(CudaEncode(model, projections, shape), inputs, renewed(slots), [slots])


def step_graph(model: Transformer, projections: Projections, choose: nn.Module, shape: Shape) -> ir.Model:
    source, target = (
        cache_inputs(side, shape, (BATCH, capacity, shape.heads * shape.head_dim), {0: "batch"})
        for side, capacity in (("source", shape.max_source_tokens), ("target", shape.max_target_tokens))
    )
    step = CudaStep(model, projections, choose, shape)
    return trace(step, step_inputs(torch.int64), ["ids", "scores", *renewed(target)], [source, target])
