"""Placeholders that trace into onnxruntime's fused operators, which PyTorch has no spelling for."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic, symbolic_multi_out

from tolka.model.attention import Attention

OPSET = 24


def standard(
    name: str, inputs: Sequence[Tensor | None], shape: Sequence[Any], dtype: torch.dtype, **attrs: Any
) -> Tensor:
    return symbolic(f"::{name}", inputs, attrs, dtype=dtype, shape=shape, version=OPSET)


def contributed(name: str, inputs: Sequence[Tensor | None], like: Sequence[Tensor], **attrs: Any) -> Sequence[Tensor]:
    """An operator of onnxruntime's own, whose outputs have the shapes and types of `like`."""
    dtypes, shapes = [each.dtype for each in like], [each.shape for each in like]
    return symbolic_multi_out(f"com.microsoft::{name}", inputs, attrs, dtypes=dtypes, shapes=shapes, version=1)


def side_by_side(parts: Sequence[nn.Linear]) -> nn.Linear:
    """One product in place of several with the same input."""
    weight = torch.cat([part.weight for part in parts])
    has_bias = parts[0].bias is not None
    joined = nn.Linear(weight.shape[1], weight.shape[0], has_bias, device="meta")
    joined.weight = nn.Parameter(weight)
    if has_bias:
        joined.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
    return joined


def attention_layers(stack: nn.Module, kind: str) -> list[Attention]:
    """Each layer's `self_attention` or `cross_attention`, in order."""
    return [each for name, each in stack.named_modules() if isinstance(each, Attention) and kind in name]
