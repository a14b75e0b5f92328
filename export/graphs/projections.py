"""The decoder's attention weights, regrouped into fewer and larger products. All graphs share them."""

from torch import nn

from tolka.export.graphs.operators import attention_layers, side_by_side
from tolka.model.transformer import Transformer


class Projections(nn.Module):
    def __init__(self, model: Transformer) -> None:
        super().__init__()
        own, cross = (attention_layers(model.decoder, kind) for kind in ("self_attention", "cross_attention"))
        self.query_key_value = nn.ModuleList(side_by_side([each.query, each.key, each.value]) for each in own)
        self.source = side_by_side([part for each in cross for part in (each.key, each.value)])
