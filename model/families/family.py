"""What has to be known of a family of checkpoints to load it into the one Transformer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from tolka.model.config import Config
from tolka.model.files import Files, Json
from tolka.service.manifest import Languages
from tolka.service.tokenizer import Tokenizer

_ACTIVATIONS: dict[str, Literal["relu", "gelu", "gelu_tanh", "silu"]] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


@dataclass(frozen=True)
class Family:
    name: str
    config: Callable[[Json, Files], Config]  # from config.json
    weight_names: Mapping[str, str]  # patterns of their names -> ours, applied in order
    tokenizer: Callable[[Files, int], Tokenizer]  # given the size of the model's vocabulary
    languages: Callable[[Files, Tokenizer], Languages]  # as far as the checkpoint says
    start_token: str  # the config's key for the decoder's first input, if it has no decoder_start_token_id
    bans_padding: bool = False


def activation(name: str, files: Files) -> Literal["relu", "gelu", "gelu_tanh", "silu"]:
    if name not in _ACTIVATIONS:
        raise files.unsupported(f"the activation {name!r}")
    return _ACTIVATIONS[name]
