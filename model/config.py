"""The choices in which encoder-decoder Transformers differ."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Config:
    vocabulary_size: int
    width: int = 512  # of the vector that stands for one token
    heads: int = 8
    head_dim: int = 64
    inner_width: int = 2048  # of the feed-forward network's hidden layer
    encoder_layers: int = 6
    decoder_layers: int = 6

    norm: Literal["layer", "rms"] = "layer"
    norm_first: bool = True  # before each sublayer and once at the end, or after each residual sum
    norm_embeddings: bool = False
    norm_epsilon: float = 1e-5

    positions: Literal["sinusoidal", "learned", "relative"] = "sinusoidal"
    max_positions: int = 512
    first_position: int = 0  # some families keep the first rows of the table for padding
    sinusoid_reaches_base: bool = False  # whether the slowest wave is exactly 1/10000, or one step short of it
    relative_buckets: int = 32
    relative_max_distance: int = 128

    activation: Literal["relu", "gelu", "gelu_tanh", "silu"] = "relu"
    gated: bool = False
    bias: bool = True
    dropout: float = 0.0

    embedding_scale: float = 1.0
    scale_attention: bool = True  # divide scores by the square root of head_dim
    output_scale: float = 1.0
    output_bias: bool = False
    tied_output: bool = True  # score tokens with the embedding table
