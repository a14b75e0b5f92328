"""What onnxruntime's CUDA provider can run, of the operators that Tolka exports.

The wheel cannot list its kernels without a GPU. These facts are from docs/OperatorKernels.md and the kernels' source
in onnxruntime's repository, cut down to the four types that the graphs use. Read them again when the pin moves.
"""

from typing import NamedTuple

ONNXRUNTIME = "1.32"
OPSET = 24

FLOATS = {"float16", "float32"}
INTEGERS = {"int32", "int64"}
ANY = FLOATS | INTEGERS


class Kernel(NamedTuple):
    since: int  # the version of the operator that it implements, which must be the one in force at OPSET
    types: dict[str, set[str]]  # by the schema's type parameter
    host_inputs: tuple[int, ...] = ()  # read from main memory, at the time of launch
    capturable: bool = True


KERNELS = {
    "Add": Kernel(14, {"T": ANY}),
    "Attention": Kernel(24, {"T1": FLOATS, "T2": FLOATS, "U": FLOATS}),
    "Cast": Kernel(24, {"T1": ANY, "T2": ANY}),
    "Concat": Kernel(13, {"T": ANY}, capturable=False),  # it may upload a table of its inputs
    "Expand": Kernel(13, {"T": ANY}, host_inputs=(1,)),
    "Gather": Kernel(13, {"T": ANY, "Tind": INTEGERS}),
    "Gelu": Kernel(20, {"T": FLOATS}),
    "Gemm": Kernel(13, {"T": FLOATS}),
    "LayerNormalization": Kernel(17, {"T": FLOATS}),
    "LogSoftmax": Kernel(13, {"T": FLOATS}),
    "MatMul": Kernel(13, {"T": FLOATS}),
    "Mul": Kernel(14, {"T": ANY}),
    "Range": Kernel(11, {"T": INTEGERS | {"float32"}}, host_inputs=(0, 1, 2)),
    "Relu": Kernel(14, {"T": FLOATS}),
    "Reshape": Kernel(24, {"T": ANY}, host_inputs=(1,)),
    "RMSNormalization": Kernel(23, {"T": FLOATS, "V": FLOATS}),
    "ScatterND": Kernel(18, {"T": ANY}),
    "Shape": Kernel(24, {"T": ANY, "T1": {"int64"}}, capturable=False),  # its output is in main memory
    "Sigmoid": Kernel(13, {"T": FLOATS}),
    "Slice": Kernel(13, {"T": ANY, "Tind": INTEGERS}, host_inputs=(1, 2, 3, 4)),
    "Softmax": Kernel(13, {"T": FLOATS}),
    "Split": Kernel(18, {"T": ANY}, host_inputs=(1,)),
    "Squeeze": Kernel(24, {"T": ANY}, host_inputs=(1,)),
    "TensorScatter": Kernel(24, {"T": ANY}),
    "Tile": Kernel(13, {"T": ANY, "T1": {"int64"}}, host_inputs=(1,)),
    "TopK": Kernel(24, {"T": ANY, "I": {"int64"}}, host_inputs=(1,)),
    "Transpose": Kernel(24, {"T": ANY}),
    "Unsqueeze": Kernel(24, {"T": ANY}, host_inputs=(1,)),
}

SPLIT_PARTS_BY_VALUE = 32  # `Split` uploads a table if its parts are more than this, or unequal
