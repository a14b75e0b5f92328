"""Reads a checkpoint's tensors, and copies them into a Transformer under our names. No code in a file ever runs."""

import pickle
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from zipfile import is_zipfile

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from tolka.model.files import Files
from tolka.model.transformer import Transformer

WEIGHTS_FILE = "model.safetensors"

Weights = dict[str, Tensor]


def _load_pickle(path: Path) -> Weights:
    weights: Weights = torch.load(path, "cpu", weights_only=True, mmap=is_zipfile(path))
    return weights


_FORMATS: dict[str, Callable[[Path], Weights]] = {WEIGHTS_FILE: load_file, "pytorch_model.bin": _load_pickle}


def read_weights(files: Files) -> Weights:
    for whole, load in _FORMATS.items():
        shards = [whole] if files.find(whole) else files.json(f"{whole}.index.json").get("weight_map", {}).values()
        weights: Weights = {}
        for shard in sorted(set(shards)):
            if Path(shard).name != shard:
                raise files.damaged(f"the shard {shard!r} is outside its folder")
            try:
                weights |= load(files.require(shard))
            except pickle.UnpicklingError as error:
                raise files.damaged(f"{shard} holds more than tensors, so it is not safe to read") from error
            except (SafetensorError, RuntimeError, EOFError, OSError) as error:
                raise files.damaged(f"{shard} is cut short or corrupt") from error
        if weights:
            return weights
    raise files.damaged(f"it has no {' or '.join(_FORMATS)}")


def rename(weights: Weights, names: Mapping[str, str]) -> Weights:
    """Apply each `pattern: replacement` of a family's table in turn."""
    renamed: Weights = {}
    for name, tensor in weights.items():
        for pattern, replacement in names.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    return renamed


@torch.no_grad()
def fill(model: Transformer, weights: Weights, files: Files) -> None:
    for stack in (model.encoder, model.decoder):
        beyond = f"{'decoder' if stack.is_decoder else 'encoder'}.layers.{len(stack.layers)}."
        if any(name.startswith(beyond) for name in weights):
            raise files.damaged("it has weights for more layers than its config states")
    for name, parameter in model.named_parameters():
        stored = weights.get(name)
        if stored is None:
            if parameter.requires_grad:  # a frozen table of sinusoids is already right
                raise files.damaged(f"it has no weights for {name}")
            continue
        if not stored.is_floating_point():
            raise files.unsupported("quantised weights")
        if stored.shape not in (parameter.shape, (1, *parameter.shape)):
            raise files.damaged(f"{name} is {tuple(stored.shape)}, and its config implies {tuple(parameter.shape)}")
        parameter.copy_(stored.reshape(parameter.shape))
        if not parameter.sum().isfinite() and not parameter.isfinite().all():
            raise files.damaged(f"{name} holds numbers that are not finite")
