"""Attention ignores order, so order is added: to each token's vector, or to the score of each pair of tokens."""

import math

import torch
from torch import Tensor, nn

from tolka.model.config import Config


def absolute_positions(config: Config) -> nn.Embedding:
    """One vector for each position: learned, or waves of falling frequency with the sines before the cosines."""
    count = config.first_position + config.max_positions
    if config.positions == "learned":
        return nn.Embedding(count, config.width)
    waves = config.width // 2
    exponents = torch.arange(waves, dtype=torch.float64) / (waves - config.sinusoid_reaches_base)
    angles = torch.arange(count)[:, None] / 10000**exponents
    table = torch.cat([angles.sin(), angles.cos()], 1).float()
    return nn.Embedding(count, config.width, _weight=table, _freeze=True)


class RelativeBias(nn.Module):
    """A learned score for each head and distance. Near distances have a bucket each; far ones share."""

    def __init__(self, config: Config, bidirectional: bool) -> None:
        super().__init__()
        self.bidirectional = bidirectional
        self.max_distance = config.relative_max_distance
        self.table = nn.Embedding(config.relative_buckets, config.heads)

    def forward(self, offset: Tensor) -> Tensor:
        """Key position minus query position, of any shape -> (..., heads)"""
        buckets = self.table.num_embeddings
        if self.bidirectional:
            buckets //= 2
            side, distance = (offset > 0) * buckets, offset.abs()
        else:
            side, distance = torch.zeros_like(offset), (-offset).clamp(min=0)
        near = buckets // 2
        spread = torch.log(distance.clamp(min=1) / near) / math.log(self.max_distance / near) * (buckets - near)
        far = (near + spread.long()).clamp(max=buckets - 1)
        bias: Tensor = self.table(side + torch.where(distance < near, distance, far))
        return bias
