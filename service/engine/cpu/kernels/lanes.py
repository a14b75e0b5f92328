"""Explicit vectors for Numba. LLVM lowers them to whatever instructions the CPU has.

Left to the vectoriser, the same loops are several times slower, and their order of summing would be its choice.
`+ - * / <<` work lane by lane, and a number on either side stands for a vector full of it. Counts must be constants.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model
from numba.np.arrayobj import populate_array

Lanes = Any  # only compiled code ever holds one
_INDEX = ir.IntType(32)
_MOST_SCRATCH = 1 << 18  # elements; more fails the run, before it can overflow a thread's stack
_ROUNDER = 1.5 * 2**23  # a float32 this large has no fraction, so adding it rounds into the low bits


def kernel(function: Callable[..., Any], *, inline: bool = True) -> Any:
    """Compiled code that can neither allocate nor call Python."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(function, _nrt=False, error_model="numpy", forceinline=inline, **wrappers)


def intrinsic(typer: Callable[..., Any]) -> Any:
    """`typer` is given its arguments' types, and returns a signature and a function that emits the code."""
    return _intrinsic(prefer_literal=True)(typer)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.count))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _pick(builder: Any, places: Iterable[int], first: Any, second: Any = None) -> Any:
    chosen = list(places)
    return builder.shuffle_vector(first, second or first, ir.VectorType(_INDEX, len(chosen))(chosen))


def _spread(builder: Any, number: Any, count: int) -> Any:
    return _pick(builder, [0] * count, builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0)))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    """Of `array[index]`, the first two arguments. With Numba's bounds checks on, `count` elements must fit there."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    several = isinstance(index_type, types.BaseTuple)
    given = (
        zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
        if several
        else [(arguments[1], index_type)]
    )
    first = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    assert array_type.layout == "C" and array_type.ndim == len(first)
    checked = bool(count and context.enable_boundscheck)
    if checked:
        last = [*first[:-1], builder.add(first[-1], first[-1].type(count - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, array_type, array, first, boundscheck=checked)


def array_at(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    """A view of memory that something else owns."""
    array, element = context.make_array(array_type)(context, builder), context.get_data_type(array_type.dtype)
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(element))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, builder.bitcast(data, element.as_pointer()), shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


@intrinsic
def scratch(_: Any, rows: Any, columns: Any, dtype: Any) -> Any:
    """An array on the stack, until the function returns. Never call it in a loop."""
    array_type = types.Array(dtype.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = builder.mul(*arguments[:2])
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", count, count.type(_MOST_SCRATCH))):
            context.call_conv.return_user_exc(builder, IndexError)
        space = builder.alloca(context.get_data_type(dtype.dtype), count)
        space.align = 64
        return array_at(context, builder, array_type, space, list(arguments[:2]))

    return array_type(types.intp, types.intp, dtype), emit


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` elements from `array[index]` on, along the last axis."""
    vector = _Vector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector.count)
        return builder.load(builder.bitcast(address, context.get_value_type(vector).as_pointer()), align=1)

    return vector(array, index, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    assert lanes.dtype == array.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, lanes.count)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)

    return types.none(array, index, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Asks for a cache line that will soon be read. It never faults, so the index may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments, 0), cgutils.voidptr_t)
        to_read, into_level_two, data = _INDEX(0), _INDEX(2), _INDEX(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, into_level_two, data)

    return types.none(array, index), emit


@intrinsic
def full(_: Any, number: Any, count: Any, dtype: Any) -> Any:
    vector = _Vector(dtype.dtype, count.literal_value)
    return vector(vector.dtype, count, dtype), lambda _, builder, __, given: _spread(builder, given[0], vector.count)


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same values in another type, which they must fit. Floats become the nearest integer, up to 16 bits wide."""
    old, new = lanes.dtype, dtype.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, result = arguments[0], context.get_value_type(signature.return_type)
        if old == new:
            return value
        if new == types.float32:
            return (builder.sitofp if old.signed else builder.uitofp)(value, result)
        if old == types.float32:
            rounded = builder.fadd(value, value.type([_ROUNDER] * lanes.count))
            return builder.trunc(builder.bitcast(rounded, ir.VectorType(_INDEX, lanes.count)), result)
        return (builder.sext if old.signed else builder.zext)(value, result)

    return _Vector(new, lanes.count)(lanes, dtype), emit


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another type."""
    vector = _Vector(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)
    return vector(lanes, dtype), lambda context, builder, _, given: builder.bitcast(
        given[0], context.get_value_type(vector)
    )


@intrinsic
def repeat(_: Any, lanes: Any, times: Any) -> Any:
    places = [*range(lanes.count)] * times.literal_value
    return _Vector(lanes.dtype, len(places))(lanes, times), lambda _, builder, __, given: _pick(
        builder, places, given[0]
    )


Emit = Callable[[Any, Any, Any], Any]


def _lanewise(on_floats: Emit | None, on_integers: Emit | None = None) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right
        assert left == right or not (isinstance(left, _Vector) and isinstance(right, _Vector))
        operation = on_floats if vector.dtype == types.float32 else on_integers
        assert operation

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            both = [
                value if kind == vector else _spread(builder, value, vector.count)
                for value, kind in zip(arguments, signature.args, strict=True)
            ]
            return operation(builder, *both)

        return vector(*(each if each == vector else vector.dtype for each in (left, right))), emit

    return apply


def _fusable(instruction: str) -> Emit:
    """A product and a sum may become one instruction. Nothing is reordered."""
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])


def _chosen_if(comparison: str) -> Emit:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _define(symbols: Iterable[Callable[[Any, Any], Any]], apply: Any) -> None:
    def implementation(left, right):  # type: ignore[no-untyped-def]  # Numba wants the two signatures equal
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True, "_nrt": False})(implementation)


_define([operator.add, operator.iadd], _lanewise(_fusable("fadd"), ir.IRBuilder.add))
_define([operator.sub], _lanewise(_fusable("fsub")))
_define([operator.mul, operator.imul], _lanewise(_fusable("fmul"), ir.IRBuilder.mul))
_define([operator.truediv], _lanewise(_fusable("fdiv")))
_define([operator.lshift], _lanewise(None, ir.IRBuilder.shl))
larger, smaller = _lanewise(_chosen_if(">")), _lanewise(_chosen_if("<"))  # of a NaN and a bound, the bound


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    name = f"llvm.fabs.v{lanes.count}f32"
    return lanes(lanes), lambda _, builder, __, given: _call(builder, name, given[0].type, given[0])


def _halved(builder: Any, value: Any, count: int, combine: Emit) -> Any:
    while (length := value.type.count) > count:
        value = combine(builder, *(_pick(builder, range(at, at + length // 2), value) for at in (0, length // 2)))
    return value


def _reduction(combine: Emit) -> Any:
    @intrinsic
    def apply(_: Any, lanes: Any) -> Any:
        return lanes.dtype(lanes), lambda _, builder, __, given: builder.extract_element(
            _halved(builder, given[0], 1, combine), _INDEX(0)
        )

    return apply


total, peak, least = _reduction(ir.IRBuilder.fadd), _reduction(_chosen_if(">")), _reduction(_chosen_if("<"))


@intrinsic
def fold(_: Any, lanes: Any, count: Any) -> Any:
    """Lane `i` of the result is the sum of every `count`th lane from `i` on."""
    vector = _Vector(lanes.dtype, count.literal_value)
    return vector(lanes, count), lambda _, builder, __, given: _halved(
        builder, given[0], vector.count, ir.IRBuilder.fadd
    )


@intrinsic
def pair_sums(_: Any, left: Any, right: Any) -> Any:
    """Each four lanes become the sums of `left`'s two pairs, then of `right`'s, which no CPU finds hard."""
    firsts = [four + side + pair for four in range(0, left.count, 4) for side in (0, left.count) for pair in (0, 2)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*(_pick(builder, [first + shift for first in firsts], *arguments) for shift in (0, 1)))

    return left(left, right), emit


@intrinsic
def above(_: Any, lanes: Any, bound: Any) -> Any:
    """One bit for each of up to 64 lanes, set where it exceeds the bound. Integers must be unsigned."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = builder.fcmp_ordered if lanes.dtype == types.float32 else builder.icmp_unsigned
        flags = compare(">", arguments[0], _spread(builder, arguments[1], lanes.count))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, lanes.dtype), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, given: builder.cttz(given[0], cgutils.false_bit)


def _avx2_pairs(instruction: str, result: Any) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector, name = _Vector(result, left.count // 2), f"llvm.x86.avx2.{instruction}"
        return vector(left, right), lambda context, builder, _, given: _call(
            builder, name, context.get_value_type(vector), *given
        )

    return apply


# The only two that need AVX2. Each multiplies 32 bytes' worth of lanes, and adds neighbouring products.
byte_pairs, short_pairs = _avx2_pairs("pmadd.ub.sw", types.int16), _avx2_pairs("pmadd.wd", types.int32)


@kernel
def exp(x: Lanes) -> Lanes:
    """To five digits, for arguments held within 60 of zero: 2^whole goes into the exponent of 2^fraction's series."""
    power = smaller(larger(x, -60.0), 60.0) * 1.442695041
    whole = power + _ROUNDER
    f = power - (whole - _ROUNDER)
    series = 1.0 + f * (0.693147181 + f * (0.240226507 + f * (0.055504109 + f * (0.009618129 + f * 0.001333356))))
    return reinterpret(reinterpret(series, types.int32) + (reinterpret(whole, types.int32) << 23), types.float32)
