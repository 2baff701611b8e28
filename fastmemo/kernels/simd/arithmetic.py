"""Operators and functions on vectors. The lane-by-lane functions take scalars too."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from fastmemo.kernels.simd.vector import (
    LANE_INDEX,
    VectorType,
    broadcast,
    call_llvm,
    common_type,
    lane_indices,
    lane_type,
    on_common_type,
    with_lane_type,
)

Emit = Callable[..., Any]


def _pick(dtype: Any, for_float: Any, for_signed: Any, for_unsigned: Any) -> Any:
    if isinstance(dtype, types.Float):
        return for_float
    return for_signed if getattr(dtype, "signed", False) else for_unsigned


def _instruction(*names: str | None) -> Emit:
    return lambda builder, dtype, a, b: getattr(builder, _pick(dtype, *names))(a, b)


def _comparison(symbol: str) -> Emit:
    # As in Python, only != holds for a NaN.
    for_float = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
    names = (for_float, "icmp_signed", "icmp_unsigned")
    return lambda builder, dtype, a, b: getattr(builder, _pick(dtype, *names))(symbol, a, b)


def _define_operator(function: Any, emit: Emit, *, gives_mask: bool = False) -> None:
    def typer(a: Any, b: Any) -> Any:
        kind = common_type(a, b)
        if not isinstance(kind, VectorType):
            return None
        return with_lane_type(kind, types.boolean) if gives_mask else kind

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = common_type(*signature.args)
        return on_common_type(emit, kind)(context, builder, signature, values)

    type_callable(function)(lambda context: typer)
    for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *pair)(generate)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", None, None),
    "and": (None, "and_", "and_"),
    "or": (None, "or_", "or_"),
    "xor": (None, "xor", "xor"),
    "lshift": (None, "shl", "shl"),
    "rshift": (None, "ashr", "lshr"),
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction(*_instructions))
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction(*_instructions))

for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


@type_callable(operator.neg)
@type_callable(operator.invert)
def _type_unary(context: Any) -> Any:
    return lambda vector: vector if isinstance(vector, VectorType) else None


@lower_builtin(operator.neg, VectorType)
def _negate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if isinstance(signature.return_type.dtype, types.Float):
        return builder.fneg(values[0])
    return builder.sub(values[0].type(None), values[0])


@lower_builtin(operator.invert, VectorType)
def _invert(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.not_(values[0])


@type_callable(operator.getitem)
def _type_lane(context: Any) -> Any:
    return lambda vector, lane: vector.dtype if isinstance(vector, VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _lanewise(emit: Emit, *operands: Any) -> Any:
    """Type an intrinsic whose result is like its operands, or like the first if all are scalars."""
    kind = common_type(*operands)
    return None if kind is None else (kind(*operands), on_common_type(emit, kind))


def _llvm(name: str, *flags: Any) -> Emit:
    return lambda builder, dtype, a, *rest: call_llvm(
        builder, name, a.type, [a, *rest, *flags], a.type
    )


def _choose(symbol: str) -> Emit:
    holds = _comparison(symbol)
    return lambda builder, dtype, a, b: builder.select(holds(builder, dtype, a, b), a, b)


_DEFINED_AT_ZERO = ir.IntType(1)(0)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` with one rounding, even where the processor must do that in software."""
    return _lanewise(_llvm("fma"), a, b, c)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, fused where the processor can."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    """The square root of floats."""
    return _lanewise(_llvm("sqrt"), a)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    """The magnitude of floats."""
    return _lanewise(_llvm("fabs"), a)


@intrinsic
def popcount(typing: Any, a: Any) -> Any:
    """The number of set bits."""
    return _lanewise(_llvm("ctpop"), a)


@intrinsic
def leading_zeros(typing: Any, a: Any) -> Any:
    """The number of clear bits above the highest set one."""
    return _lanewise(_llvm("ctlz", _DEFINED_AT_ZERO), a)


@intrinsic
def trailing_zeros(typing: Any, a: Any) -> Any:
    """The number of clear bits below the lowest set one."""
    return _lanewise(_llvm("cttz", _DEFINED_AT_ZERO), a)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """``a if a > b else b``, so ``b`` if either is NaN."""
    return _lanewise(_choose(">"), a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """``a if a < b else b``, so ``b`` if either is NaN."""
    return _lanewise(_choose("<"), a, b)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes where ``mask`` holds, and ``b`` in the others."""
    kind = with_lane_type(mask, lane_type(common_type(a, b)))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = [broadcast(context, builder, values[i], signature.args[i], kind) for i in (1, 2)]
        choice = builder.select(values[0], *choices)
        # Without this, LLVM may turn a choice between scalars back into a branch.
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return kind(mask, a, b), generate


@intrinsic
def reinterpret(typing: Any, a: Any, dtype: Any) -> Any:
    """The same bits as lanes of ``dtype``, such as ``np.int32``. The lane count follows."""
    kind = dtype.dtype
    if isinstance(a, VectorType):
        kind = VectorType(kind, a.count * a.dtype.bitwidth // kind.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return kind(a, dtype), generate


@intrinsic
def convert(typing: Any, a: Any, dtype: Any) -> Any:
    """The same values as lanes of ``dtype``, as a C cast gives them. A mask gives 0 and 1."""
    source, target = lane_type(a), dtype.dtype
    widens = target.bitwidth > getattr(source, "bitwidth", 1)
    if isinstance(source, types.Float):
        name = _pick(target, "fpext" if widens else "fptrunc", "fptosi", "fptoui")
    elif isinstance(target, types.Float):
        name = _pick(source, None, "sitofp", "uitofp")
    else:
        name = _pick(source, None, "sext", "zext") if widens else "trunc"
    kind = with_lane_type(a, target)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(kind))

    return kind(a, dtype), generate


def _fold(emit: Emit, vector: VectorType) -> Any:
    """Type an intrinsic that combines the two halves of a vector until one lane is left."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, count = values[0], vector.count
        while count > 1:
            count //= 2
            halves = [lane_indices(range(start, start + count)) for start in (0, count)]
            low, high = (builder.shuffle_vector(value, value, half) for half in halves)
            value = emit(builder, vector.dtype, low, high)
        return builder.extract_element(value, LANE_INDEX(0))

    is_power_of_two = vector.count.bit_count() == 1
    return (vector.dtype(vector), generate) if is_power_of_two else None


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """The pairwise sum of the lanes, in the same order on every processor."""
    return _fold(_instruction("fadd", "add", "add"), vector)


@intrinsic
def lane_max(typing: Any, vector: Any) -> Any:
    """The largest lane. NaN is not handled."""
    return _fold(_choose(">"), vector)


@intrinsic
def lane_min(typing: Any, vector: Any) -> Any:
    """The smallest lane. NaN is not handled."""
    return _fold(_choose("<"), vector)


@intrinsic
def lane_bits(typing: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as a uint64, lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.uint64(mask), generate


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether a mask holds in any lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "vector.reduce.or", ir.IntType(1), values, values[0].type)

    return types.boolean(mask), generate
