"""The encode and step graphs for the CPU: the model's own layers, with fused operators as their attention.

Between attentions, tokens are rows of a matrix, so that every product is a plain two-dimensional one.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tolka.export.operators import contributed, standard
from tolka.export.projections import Projections
from tolka.export.tracing import Graph, trace
from tolka.model.attention import Attention
from tolka.model.transformer import Transformer
from tolka.service.engine.pool import cache_names
from tolka.service.manifest import Shape


class CacheScales(NamedTuple):
    """The size of one int8 step, as (key or value of each layer, heads, head_dim)."""

    source: Tensor
    target: Tensor


class Encode(nn.Module):
    def __init__(self, model: Transformer, projections: Projections, shape: Shape) -> None:
        super().__init__()
        self.encoder, self.to_cache, self.shape = model.encoder, projections.source, shape
        at = torch.arange(shape.max_source_tokens)
        self.bias = nn.Buffer(model.encoder.bias(at, at)[None].contiguous()) if model.encoder.relative_bias else None
        self.one, self.zero = nn.Buffer(torch.tensor(1.0)), nn.Buffer(torch.tensor(0, dtype=torch.int8))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """(batch, source) -> (batch, source, key or value of each layer, heads, head_dim)"""
        batch, source = ids.shape
        bias = None if self.bias is None else self.bias[:, :, :source, :source]

        def attend(layer: Attention, x: Tensor) -> Tensor:
            parts = [project(x).view(batch, source, -1) for project in (layer.query, layer.key, layer.value)]
            inputs = [*parts, None, lengths, bias]
            (mixed,) = contributed("MultiHeadAttention", inputs, parts[:1], num_heads=layer.heads, scale=layer.scale)
            return mixed.flatten(0, 1)

        cache: Tensor = self.to_cache(self.encoder(ids.flatten(), torch.arange(source).repeat(batch), attend))
        if self.shape.cache_type == "int8":
            cache = standard("QuantizeLinear", [cache, self.one, self.zero], cache.shape, torch.int8)
        return cache.view(batch, source, -1, self.shape.heads, self.shape.head_dim)


class _Scales(nn.Module):
    """Separate buffers, so that each traces into a constant and not into a slice."""

    def __init__(self, scales: Tensor | None) -> None:
        super().__init__()
        for index, scale in enumerate(() if scales is None else scales):
            self.register_buffer(str(index), scale[None, :, None].clone())


class _CachedAttention:
    """Attends over one side's caches, layer after layer, and collects the caches that come back."""

    def __init__(self, caches: list[Tensor], last: Tensor, bias: Tensor | None, scales: _Scales) -> None:
        self.caches, self.last, self.bias, self.scales = caches, last, bias, list(scales.buffers())
        self.capacity = torch.scalar_tensor(caches[0].shape[2], dtype=torch.int32)
        self.updated: list[Tensor] = []

    def __call__(self, layer: Attention, query: Tensor, new_key_value: Tensor | None) -> Tensor:
        here = slice(len(self.updated), len(self.updated) + 2)
        past = self.caches[here]
        inputs = [query[:, None], new_key_value, new_key_value, *past, self.last, self.capacity]
        inputs += [None, None, None, self.bias, None, *self.scales[here]]
        int8 = {"k_quant_type": "PER_CHANNEL", "v_quant_type": "PER_CHANNEL", "kv_cache_bit_width": 8}
        mixed, *present = contributed(
            "GroupQueryAttention",
            inputs,
            [query[:, None, : layer.output.in_features], *past],
            num_heads=layer.heads,
            kv_num_heads=layer.heads,
            scale=layer.scale,
            **(int8 if self.scales else {}),
        )
        self.updated += present
        return mixed.squeeze(1)


class Step(nn.Module):
    def __init__(
        self, model: Transformer, projections: Projections, choose: nn.Module, shape: Shape, scales: CacheScales | None
    ) -> None:
        super().__init__()
        self.decoder, self.query_key_value, self.choose = model.decoder, projections.query_key_value, choose
        self.source_scales, self.target_scales = (_Scales(side) for side in scales or (None, None))
        at = torch.arange(shape.max_target_tokens)
        by_position = model.decoder.bias(at, at).nan_to_num(neginf=0).transpose(0, 1)[:, :, None].contiguous()
        self.bias = nn.Buffer(by_position) if model.decoder.relative_bias else None

    def forward(
        self, tokens: Tensor, positions: Tensor, source_lengths: Tensor, source: list[Tensor], target: list[Tensor]
    ) -> tuple[Tensor, ...]:
        """Caches are (batch, heads, source or target, head_dim), and may be longer than what they hold."""
        bias = None if self.bias is None else self.bias.index_select(0, positions)[..., : target[0].shape[2]]
        own = _CachedAttention(target, positions, bias, self.target_scales)
        cross = _CachedAttention(source, source_lengths - 1, None, self.source_scales)
        packed = iter(self.query_key_value)
        # Cross-attention is self-attention over a full cache, with nothing to append.
        nothing = torch.zeros(tokens.shape[0], 0, source[0].shape[1] * source[0].shape[3])
        states = self.decoder(
            tokens,
            positions,
            lambda layer, x: own(layer, next(packed)(x), None),
            lambda layer, x: cross(layer, layer.query(x), nothing),
        )
        return *self.choose(states), *cross.updated, *own.updated


def cpu_graphs(
    model: Transformer, projections: Projections, choose: nn.Module, shape: Shape, scales: CacheScales | None
) -> dict[str, Graph]:
    def ints(*dimensions: int) -> Tensor:
        return torch.ones(dimensions, dtype=torch.int32)

    encode = trace(
        Encode(model, projections, shape),
        {"ids": (ints(3, 7), {0: "batch", 1: "source"}), "lengths": (ints(3), {0: "batch"})},
        ["source_cache"],
    )
    inputs = {name: (ints(3), {0: "batch"}) for name in ("tokens", "positions", "source_lengths")}
    caches = {
        side: {
            name: (torch.zeros(3, shape.heads, length, shape.head_dim, dtype=getattr(torch, shape.cache_type)), axes)
            for name in cache_names(side, shape.decoder_layers)
        }
        for side, length, axes in (("source", 7, {0: "batch", 2: "source"}), ("target", 9, {0: "batch", 2: "target"}))
    }
    outputs = ["ids", "scores", *(f"new_{name}" for side in caches.values() for name in side)]
    step = trace(Step(model, projections, choose, shape, scales), inputs, outputs, list(caches.values()))
    return {"encode": encode, "step": step}
