"""Makes a kernel an operator of onnxruntime. Its annotations say all that there is to check and to allocate.

    @operator(over="rows")
    def double(row: int, x: Annotated[Floats, "rows width"], out: Annotated[Floats, "rows width"]) -> None: ...

The first parameter counts up to `over`, on the session's threads. Parameters named `out...` are the outputs, and
numbers are tensors of no axes. An axis is a name, a number, or a product of those. Before a kernel runs, equal names
must have equal lengths, and these must suit `MULTIPLES`. Indices that come as data are for the kernel to `require`.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from tolka.service.engine.cpu.api_table import API_PLACES
from tolka.service.engine.cpu.kernels.lanes import array_at, kernel
from tolka.service.engine.cpu.layout import MULTIPLES

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Codes = NDArray[np.uint8]
Weights = NDArray[np.int8]
Longs = NDArray[np.int64]
Cache = NDArray[np.int8 | np.float32]
"""An operator that takes one is compiled for both types, and the type's name ends its own."""

_DTYPES = {Floats: "float32", Ints: "int32", Codes: "uint8", Weights: "int8", Longs: "int64"}
_NUMBERS = {float: "float32", int: "int64", bool: "bool"}
_SHARES = 4  # that a run is cut into, for at most as many threads
_INVALID_ARGUMENT = 2  # an OrtErrorCode
_WORD, _POINTER = ir.IntType(64), cgutils.voidptr_t


class Tensor(NamedTuple):
    dtype: str
    axes: tuple[str, ...]


class Operator(NamedTuple):
    name: str
    kernel: Any
    over: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    needs_avx2: bool

    @property
    def argument_types(self) -> tuple[Any, ...]:
        elements = [(numba.from_dtype(np.dtype(each.dtype)), len(each.axes)) for each in (*self.inputs, *self.outputs)]
        return numba.int64, *(numba.types.Array(element, rank, "C") if rank else element for element, rank in elements)


OPERATORS: list[Operator] = []


def operator(over: str, needs_avx2: bool = False) -> Callable[[Callable[..., None]], None]:
    def declare(function: Callable[..., None]) -> None:
        hints, names = get_type_hints(function, include_extras=True), list(inspect.signature(function).parameters)[1:]
        inputs = sum(not name.startswith("out") for name in names)
        has_cache = any(get_args(hints[name])[:1] == (Cache,) for name in names)
        for cache in ("int8", "float32") if has_cache else ("",):
            tensors = [_tensor(hints[name], cache) for name in names]
            name, compiled = f"{function.__name__}_{cache}".rstrip("_"), kernel(function)
            OPERATORS.append(Operator(name, compiled, over, tensors[:inputs], tensors[inputs:], needs_avx2))

    return declare


def _tensor(hint: Any, cache: str) -> Tensor:
    if get_origin(hint) is None:
        return Tensor(_NUMBERS[hint], ())
    array, axes = get_args(hint)
    return Tensor(cache if array == Cache else _DTYPES[array], tuple(axes.split()))


@kernel
def require(condition: bool) -> None:
    """Fails the run, with no harm done."""
    if not condition:
        raise IndexError


def emit_entry(module: Any, declared: Operator, context: Any, compiled: Any) -> None:
    """Adds the operator's `KernelComputeV2`, under its name. The kernel's state is onnxruntime's table of functions."""
    frame_type = ir.LiteralStructType([_WORD, *map(context.get_value_type, declared.argument_types[1:])])
    part = ir.Function(
        module, ir.FunctionType(ir.VoidType(), [frame_type.as_pointer(), _WORD]), f"{declared.name}.part"
    )
    builder, (frame, index) = ir.IRBuilder(part.append_basic_block()), part.args
    failed, *fields = (cgutils.gep_inbounds(builder, frame, 0, field) for field in range(len(frame_type)))
    arguments = [index, *map(builder.load, fields)]
    status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        builder.store(_WORD(1), failed)
    builder.ret_void()
    _Entry(module, declared, context).emit(part, frame_type)


class _Entry:
    def __init__(self, module: Any, declared: Operator, context: Any) -> None:
        function = ir.Function(module, ir.FunctionType(_POINTER, [_POINTER, _POINTER]), declared.name)
        self._declared, self._context, self._builder = declared, context, ir.IRBuilder(function.append_basic_block())
        self._api, self._run = function.args
        self._lengths: dict[str, Any] = {}

    def emit(self, part: Any, frame_type: Any) -> None:
        builder, declared = self._builder, self._declared
        inputs = [self._found("KernelContext_GetInput", self._run, _WORD(i)) for i in range(len(declared.inputs))]
        self._check_shapes(inputs)
        tensors = declared.inputs + declared.outputs
        values = map(self._argument, declared.argument_types[1:], tensors, [*inputs, *self._outputs()])
        frame = cgutils.alloca_once_value(
            builder, cgutils.make_anonymous_struct(builder, [_WORD(0), *values], frame_type)
        )
        self._call("KernelContext_ParallelFor", self._run, part, self._length(declared.over), _WORD(_SHARES), frame)
        failed = builder.load(cgutils.gep_inbounds(builder, frame, 0, 0))
        self._refuse_unless_equal(failed, _WORD(0), "an index is out of range")
        builder.ret(_POINTER(None))

    def _check_shapes(self, inputs: list[Any]) -> None:
        builder, lengths = self._builder, []
        for value, tensor in zip(inputs, self._declared.inputs, strict=True):
            element, shape, rank = (cgutils.alloca_once(builder, each) for each in (_WORD, _WORD.as_pointer(), _WORD))
            self._call("GetTensorElementTypeAndShapeDataReference", value, element, shape, rank)
            self._refuse_unless_equal(builder.load(rank), _WORD(len(tensor.axes)), f"an input is not {tensor.axes}")
            for index, axis in enumerate(tensor.axes):
                lengths.append((axis, builder.load(builder.gep(builder.load(shape), [_WORD(index)]))))
        self._lengths = {axis: length for axis, length in lengths if axis.isidentifier()}
        for axis, length in lengths:
            self._refuse_unless_equal(length, self._length(axis), f"its inputs disagree on {axis}")
            if multiple := MULTIPLES.get(axis):
                rest = builder.urem(length, _WORD(multiple))
                self._refuse_unless_equal(rest, _WORD(0), f"{axis} is no multiple of {multiple}")

    def _outputs(self) -> Iterator[Any]:
        for index, tensor in enumerate(self._declared.outputs):
            shape = cgutils.pack_array(self._builder, list(map(self._length, tensor.axes)))
            place = cgutils.alloca_once_value(self._builder, shape)
            yield self._found("KernelContext_GetOutput", self._run, _WORD(index), place, _WORD(len(tensor.axes)))

    def _argument(self, kind: Any, tensor: Tensor, value: Any) -> Any:
        builder, data = self._builder, self._found("GetTensorMutableData", value)
        if tensor.axes:
            return array_at(self._context, builder, kind, data, list(map(self._length, tensor.axes)))
        stored = builder.bitcast(data, self._context.get_data_type(kind).as_pointer())
        return self._context.unpack_value(builder, kind, stored)

    def _length(self, axis: str) -> Any:
        factors = [_WORD(int(each)) if each.isdigit() else self._lengths[each] for each in axis.split("*")]
        return reduce(self._builder.mul, factors)

    def _invoke(self, name: str, *arguments: Any) -> Any:
        builder, signature = self._builder, ir.FunctionType(_POINTER, [each.type for each in arguments])
        table = builder.bitcast(self._api, signature.as_pointer().as_pointer())
        return builder.call(builder.load(builder.gep(table, [_WORD(API_PLACES[name])])), arguments)

    def _call(self, name: str, *arguments: Any) -> None:
        status = self._invoke(name, *arguments)
        with cgutils.if_unlikely(self._builder, cgutils.is_not_null(self._builder, status)):
            self._builder.ret(status)

    def _found(self, name: str, *arguments: Any) -> Any:
        """For the functions whose last argument receives a pointer."""
        result = cgutils.alloca_once(self._builder, _POINTER)
        self._call(name, *arguments, result)
        return self._builder.load(result)

    def _refuse_unless_equal(self, value: Any, expected: Any, cause: str) -> None:
        builder = self._builder
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", value, expected)):
            message = self._context.insert_const_string(builder.module, f"{self._declared.name}: {cause}")
            builder.ret(self._invoke("CreateStatus", ir.IntType(32)(_INVALID_ARGUMENT), message))
