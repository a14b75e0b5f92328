"""The encode and step graphs for the CPU: the model's own layers, with fused operators as their attention."""

from functools import partial

import onnx_ir as ir
import torch
from torch import Tensor, nn

from tolka.export.graphs.operators import contributed, standard
from tolka.export.graphs.projections import Projections
from tolka.export.graphs.skeletons import (
    BATCH,
    SOURCE,
    TARGET,
    Encode,
    Step,
    cache_inputs,
    encode_inputs,
    renewed,
    step_inputs,
)
from tolka.export.graphs.tracing import trace
from tolka.model.attention import Attention
from tolka.model.transformer import Transformer
from tolka.service.manifest import Shape

# The weights give keys and values in int8 steps already. Scales for each channel would slow attention down.
_INT8_CACHE = {"k_quant_type": "PER_TENSOR", "v_quant_type": "PER_TENSOR", "kv_cache_bit_width": 8}


class CpuEncode(Encode):
    def __init__(self, model: Transformer, projections: Projections, shape: Shape) -> None:
        super().__init__(model, projections, shape)
        self.one, self.zero = nn.Buffer(torch.tensor(1.0)), nn.Buffer(torch.tensor(0, dtype=torch.int8))

    def mix(self, layer: Attention, query_key_value: list[Tensor], lengths: Tensor, bias: Tensor | None) -> Tensor:
        inputs, like = [*query_key_value, None, lengths, bias], query_key_value[:1]
        return contributed("MultiHeadAttention", inputs, like, num_heads=layer.heads, scale=layer.scale)[0]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """(batch, source) -> (batch, source, key or value of each layer, heads, head_dim)"""
        batch, source = ids.shape
        cache = self.keys_and_values(ids, lengths)
        if self.shape.cache_type == "int8":
            cache = standard("QuantizeLinear", [cache, self.one, self.zero], cache.shape, torch.int8)
        return cache.view(batch, source, -1, self.shape.heads, self.shape.head_dim)


class _CachedAttention:
    """Attends over one side's caches, layer after layer, and collects the caches that come back."""

    def __init__(self, caches: list[Tensor], last: Tensor, bias: Tensor | None, scales: list[Tensor]) -> None:
        self.caches, self.last, self.bias, self.scales = caches, last, bias, scales
        self.capacity = torch.scalar_tensor(caches[0].shape[2], dtype=torch.int32)
        self.updated: list[Tensor] = []

    def __call__(self, layer: Attention, query: Tensor, new_key_value: Tensor | None = None) -> Tensor:
        past = self.caches[len(self.updated) : len(self.updated) + 2]
        inputs = [query[:, None], new_key_value, new_key_value, *past, self.last, self.capacity]
        inputs += [None, None, None, self.bias, None, *self.scales]
        mixed, *present = contributed(
            "GroupQueryAttention",
            inputs,
            [query[:, None, : layer.output.in_features], *past],
            num_heads=layer.heads,
            kv_num_heads=layer.heads,
            scale=layer.scale,
            **(_INT8_CACHE if self.scales else {}),
        )
        self.updated += present
        return mixed.squeeze(1)


class CpuStep(Step):
    def __init__(self, model: Transformer, projections: Projections, choose: nn.Module, shape: Shape) -> None:
        super().__init__(model, projections, choose, shape)
        self.one = nn.Buffer(torch.ones(1)) if shape.cache_type == "int8" else None

    def forward(
        self, tokens: Tensor, positions: Tensor, source_lengths: Tensor, source: list[Tensor], target: list[Tensor]
    ) -> tuple[Tensor, ...]:
        """Caches are (batch, heads, source or target, head_dim), and may be longer than what they hold."""
        bias = self.bias_at(positions)
        bias = None if bias is None else bias[..., : target[0].shape[2]]
        scales: list[Tensor] = [] if self.one is None else [self.one, self.one]
        own = _CachedAttention(target, positions, bias, scales)
        cross = _CachedAttention(source, source_lengths - 1, None, scales)
        # Cross-attention is self-attention over a full cache, with nothing to append.
        nothing = torch.zeros(tokens.shape[0], 0, source[0].shape[1] * source[0].shape[3])
        best = self.candidates(tokens, positions, own, partial(cross, new_key_value=nothing))
        return *best, *cross.updated, *own.updated


def encode_graph(model: Transformer, projections: Projections, shape: Shape) -> ir.Model:
    return trace(CpuEncode(model, projections, shape), encode_inputs(torch.int32), ["source_cache"])


def step_graph(model: Transformer, projections: Projections, choose: nn.Module, shape: Shape) -> ir.Model:
    caches = [
        cache_inputs(side, shape, (BATCH, shape.heads, length, shape.head_dim), {0: "batch", 2: side})
        for side, length in (("source", SOURCE), ("target", TARGET))
    ]
    outputs = ["ids", "scores", *renewed(*caches)]
    return trace(CpuStep(model, projections, choose, shape), step_inputs(torch.int32), outputs, caches)
