"""The encoder-decoder Transformer: the encoder reads the source, and the decoder writes the target token by token."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from tolka.model.attention import Attend, Attention, Cache, CrossAttend, SelfAttend, hide
from tolka.model.config import Config
from tolka.model.positions import RelativeBias, absolute_positions

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "silu": nn.SiLU,
}


def make_norm(config: Config) -> nn.Module:
    return (nn.RMSNorm if config.norm == "rms" else nn.LayerNorm)(config.width, config.norm_epsilon)


class FeedForward(nn.Module):
    """Works on each position alone: widen, bend, narrow."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.expand = nn.Linear(config.width, config.inner_width, config.bias)
        self.gate = nn.Linear(config.width, config.inner_width, config.bias) if config.gated else None
        self.activation = ACTIVATIONS[config.activation]()
        self.contract = nn.Linear(config.inner_width, config.width, config.bias)

    def forward(self, x: Tensor) -> Tensor:
        inner = self.expand(x)
        inner = self.activation(self.gate(x)) * inner if self.gate else self.activation(inner)
        update: Tensor = self.contract(inner)
        return update


class Residual(nn.Module):
    """Adds a sublayer's result to its input, so that each sublayer only has to learn a correction."""

    def __init__(self, config: Config, sublayer: nn.Module) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.norm = make_norm(config)
        self.norm_first = config.norm_first
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, *arguments: Attend) -> Tensor:
        x = x + self.dropout(self.sublayer(self.norm(x) if self.norm_first else x, *arguments))
        result: Tensor = x if self.norm_first else self.norm(x)
        return result


class Layer(nn.Module):
    def __init__(self, config: Config, is_decoder: bool) -> None:
        super().__init__()
        self.self_attention = Residual(config, Attention(config))
        self.cross_attention = Residual(config, Attention(config)) if is_decoder else None
        self.feed_forward = Residual(config, FeedForward(config))

    def forward(self, x: Tensor, attend_self: Attend, attend_source: Attend | None) -> Tensor:
        x = self.self_attention(x, attend_self)
        if self.cross_attention:
            x = self.cross_attention(x, attend_source)
        result: Tensor = self.feed_forward(x)
        return result


class Stack(nn.Module):
    """The encoder or the decoder. Only the decoder has cross-attention and a causal mask."""

    def __init__(self, config: Config, embedding: nn.Embedding, is_decoder: bool) -> None:
        super().__init__()
        self.config, self.is_decoder = config, is_decoder
        relative = config.positions == "relative"
        depth = config.decoder_layers if is_decoder else config.encoder_layers
        self.embedding = embedding
        self.positions = None if relative else absolute_positions(config)
        self.relative_bias = RelativeBias(config, bidirectional=not is_decoder) if relative else None
        self.embedding_norm = make_norm(config) if config.norm_embeddings else nn.Identity()
        self.layers = nn.ModuleList(Layer(config, is_decoder) for _ in range(depth))
        self.final_norm = make_norm(config) if config.norm_first else nn.Identity()

    def forward(self, ids: Tensor, at: Tensor, attend_self: Attend, attend_source: Attend | None = None) -> Tensor:
        """Token ids, and the positions that they are at -> (..., width)"""
        x: Tensor = self.embedding(ids) * self.config.embedding_scale
        if self.positions:
            x = x + self.positions(at + self.config.first_position)
        x = self.embedding_norm(x)
        for layer in self.layers:
            x = layer(x, attend_self, attend_source)
        states: Tensor = self.final_norm(x)
        return states

    def bias(self, queries: Tensor, keys: Tensor) -> Tensor:
        """What self-attention adds to its scores at these positions: (heads or 1, queries, keys)."""
        offset = keys[None, :] - queries[:, None]
        bias = self.relative_bias(offset).permute(2, 0, 1) if self.relative_bias else torch.zeros_like(offset[None])
        return bias + hide((offset > 0) & self.is_decoder)  # the causal mask: no token sees a later one


class Transformer(nn.Module):
    """Ids are (batch, source) or (batch, target). `padding` is (batch, source), true where there is no token."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocabulary_size, config.width)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        self.encoder = Stack(config, self.embedding, is_decoder=False)
        self.decoder = Stack(config, self.embedding, is_decoder=True)
        self.output = nn.Linear(config.width, config.vocabulary_size, config.output_bias)
        if config.tied_output:
            self.output.weight = self.embedding.weight

    def encode(self, source: Tensor, padding: Tensor) -> CrossAttend:
        """Read the source, and return the decoder's view of it."""
        at = torch.arange(source.shape[1], device=source.device)
        no_padding = hide(padding)[:, None, None, :]
        memory = self.encoder(source, at, SelfAttend(self.encoder.bias(at, at) + no_padding))
        return CrossAttend(memory, no_padding)

    def decode(self, target: Tensor, source: CrossAttend, cache: Cache) -> Tensor:
        """States (batch, target, width) for the tokens that follow those in `cache`, which grows by them."""
        past = next(iter(cache.values()))[0].shape[2] if cache else 0
        seen = torch.arange(past + target.shape[1], device=target.device)
        at = seen[past:]
        states: Tensor = self.decoder(target, at, SelfAttend(self.decoder.bias(at, seen), cache), source)
        return states

    def logits(self, states: Tensor) -> Tensor:
        """A score for each token of the vocabulary to come next."""
        logits: Tensor = self.output(states * self.config.output_scale)
        return logits

    def forward(self, source: Tensor, padding: Tensor, target: Tensor) -> Tensor:
        """Logits (batch, target, vocabulary) for all positions at once, as training needs."""
        return self.logits(self.decode(target, self.encode(source, padding), {}))
