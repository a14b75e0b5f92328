"""What the encode and step graphs of every device have in common. Each device adds its own attention.

Between attentions, tokens are rows of a matrix, so that every product is a plain two-dimensional one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from tolka.export.graphs.projections import Projections
from tolka.export.graphs.tracing import Inputs
from tolka.model.attention import Attend, Attention
from tolka.model.transformer import Transformer
from tolka.service.engine.conventions import cache_names
from tolka.service.manifest import Shape

# Sizes of the examples that are traced. They differ, or the tracer would take two axes for one.
BATCH, SOURCE, TARGET = 3, 7, 9


class Encode(nn.Module, ABC):
    def __init__(self, model: Transformer, projections: Projections, shape: Shape) -> None:
        super().__init__()
        self.encoder, self.to_cache, self.shape = model.encoder, projections.source, shape
        at = torch.arange(shape.max_source_tokens)
        bias = model.encoder.bias(at, at)[None].to(projections.source.weight.dtype).contiguous()
        self.bias = nn.Buffer(bias) if model.encoder.relative_bias else None

    @abstractmethod
    def mix(self, layer: Attention, query_key_value: list[Tensor], lengths: Tensor, bias: Tensor | None) -> Tensor:
        """Attention, from and to (batch, source, heads * head_dim)."""

    def keys_and_values(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """(batch, source) -> (batch * source, key or value of each layer * heads * head_dim)"""
        batch, source = ids.shape
        bias = None if self.bias is None else self.bias[:, :, :source, :source]

        def attend(layer: Attention, x: Tensor) -> Tensor:
            parts = [project(x).view(batch, source, -1) for project in (layer.query, layer.key, layer.value)]
            return self.mix(layer, parts, lengths, bias).flatten(0, 1)

        cache: Tensor = self.to_cache(self.encoder(ids.flatten(), torch.arange(source).repeat(batch), attend))
        return cache


class Step(nn.Module):
    def __init__(self, model: Transformer, projections: Projections, choose: nn.Module, shape: Shape) -> None:
        super().__init__()
        self.decoder, self.query_key_value, self.choose = model.decoder, projections.query_key_value, choose
        at = torch.arange(shape.max_target_tokens)
        bias = model.decoder.bias(at, at).nan_to_num(neginf=0).to(projections.source.weight.dtype)
        self.bias = nn.Buffer(bias.transpose(0, 1)[:, :, None].contiguous()) if model.decoder.relative_bias else None

    def bias_at(self, positions: Tensor) -> Tensor | None:
        """(batch, heads, 1, the longest target)"""
        return None if self.bias is None else self.bias.index_select(0, positions)

    def candidates(self, tokens: Tensor, positions: Tensor, own: Attend, cross: Attend) -> tuple[Tensor, Tensor]:
        """`own` is given a layer's query, key and value side by side, and `cross` its query."""
        packed = iter(self.query_key_value)
        states = self.decoder(
            tokens,
            positions,
            lambda layer, x: own(layer, next(packed)(x)),
            lambda layer, x: cross(layer, layer.query(x)),
        )
        best: tuple[Tensor, Tensor] = self.choose(states)
        return best


def encode_inputs(lengths_type: torch.dtype) -> Inputs:
    return {
        "ids": (torch.ones(BATCH, SOURCE, dtype=torch.int32), {0: "batch", 1: "source"}),
        "lengths": (torch.ones(BATCH, dtype=lengths_type), {0: "batch"}),
    }


def step_inputs(dtype: torch.dtype) -> Inputs:
    return {name: (torch.ones(BATCH, dtype=dtype), {0: "batch"}) for name in ("tokens", "positions", "source_lengths")}


def cache_inputs(side: str, shape: Shape, dimensions: tuple[int, ...], axes: Mapping[int, str]) -> Inputs:
    dtype = getattr(torch, shape.cache_type)
    return {name: (torch.zeros(dimensions, dtype=dtype), axes) for name in cache_names(side, shape.decoder_layers)}


def renewed(*caches: Inputs) -> list[str]:
    """The outputs that a pool binds to these inputs, so that they change in place."""
    return [f"new_{name}" for side in caches for name in side]
