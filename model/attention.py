"""Attention: each position asks a question (query), and mixes the values of the positions whose keys answer it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from tolka.model.config import Config

Attend = Callable[["Attention", Tensor], Tensor]
"""Decides what a layer's queries see and mixes it. This is the one seam that export swaps for fused operators."""


class Attention(nn.Module):
    """The weights of multi-head attention."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.scale = config.head_dim**-0.5 if config.scale_attention else 1.0
        all_heads = config.heads * config.head_dim
        self.query = nn.Linear(config.width, all_heads, config.bias)
        self.key = nn.Linear(config.width, all_heads, config.bias)
        self.value = nn.Linear(config.width, all_heads, config.bias)
        self.output = nn.Linear(all_heads, config.width, config.bias)

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        mixed: Tensor = self.output(attend(self, x))
        return mixed

    def split_heads(self, x: Tensor) -> Tensor:
        """(batch, positions, heads * head_dim) -> (batch, heads, positions, head_dim)"""
        return torch.unflatten(x, -1, (self.heads, -1)).transpose(1, 2)


def scaled_dot_product(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """The mixed values (batch, queries, heads * head_dim) and the weights (batch, heads, queries, keys)."""
    scores = query @ key.transpose(-1, -2) * scale + bias
    weights = scores.softmax(-1)
    return (weights @ value).transpose(1, 2).flatten(2), weights


def hide(hidden: Tensor) -> Tensor:
    """A bias that leaves no weight for the keys where `hidden` is true."""
    return torch.where(hidden, -torch.inf, 0.0)


Cache = dict[Attention, tuple[Tensor, Tensor]]
"""Each layer's keys and values so far, both (batch, heads, positions, head_dim)."""


@dataclass
class SelfAttend:
    """Look at the same sequence, and at its earlier positions if the cache holds any."""

    bias: Tensor
    cache: Cache = field(default_factory=dict)

    def __call__(self, layer: Attention, x: Tensor) -> Tensor:
        query, key, value = (layer.split_heads(project(x)) for project in (layer.query, layer.key, layer.value))
        if layer in self.cache:
            past_key, past_value = self.cache[layer]
            key, value = torch.cat([past_key, key], 2), torch.cat([past_value, value], 2)
        self.cache[layer] = key, value
        return scaled_dot_product(query, key, value, self.bias, layer.scale)[0]


@dataclass
class CrossAttend:
    """Look at the encoded source. It never changes, so its keys and values are computed once."""

    memory: Tensor
    bias: Tensor
    cache: Cache = field(default_factory=dict)

    def __call__(self, layer: Attention, x: Tensor) -> Tensor:
        if layer not in self.cache:
            self.cache[layer] = layer.split_heads(layer.key(self.memory)), layer.split_heads(layer.value(self.memory))
        return scaled_dot_product(layer.split_heads(layer.query(x)), *self.cache[layer], self.bias, layer.scale)[0]
