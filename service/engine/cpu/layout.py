"""What the kernels expect of their inputs, and so what the fusing pass provides."""

import math
from enum import IntEnum
from pathlib import Path

DOMAIN = "tolka"  # of the operators, in a graph

ANY_FILE = Path(__file__).resolve()  # weights come in memory, but onnxruntime wants each to name a file that exists
STEP_INPUTS = ("tokens", "positions", "source_lengths", "source_slots", "target_slots")  # one of each for a row

BLOCK = 64  # inputs. Every width is padded with zeros to a multiple of it, so no kernel has a remainder to handle.
PANEL = 16  # columns of `avx2_product`'s weights that lie together
HEAD_STRIDE = 16  # channels; heads are padded to a multiple
SHORTLIST_STRIDE = 16  # tokens
BIAS_MARGIN = 16  # scores that a softmax takes at a time, so it reads that far past the last key
MULTIPLES = {"width": BLOCK, "columns": BLOCK, "inputs": BLOCK, "places": SHORTLIST_STRIDE}
"""Of the axes with these names, in every operator."""

ZERO_POINT = 128  # the code for 0, among values that have a sign


class Activation(IntEnum):
    NONE = 0
    RELU = 1
    SWISH = 2
    GELU = 3
    GELU_TANH = 4


def padded_head_dim(heads: int, head_dim: int) -> int:
    """The least that suits one head's stride, and all heads' block."""
    unit = max(HEAD_STRIDE, BLOCK // math.gcd(heads, BLOCK))
    return head_dim + -head_dim % unit
