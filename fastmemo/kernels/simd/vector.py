"""The Numba type of a vector, and what every operation on it needs to emit LLVM code."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

Vector: TypeAlias = Any
"""For annotations: a vector, which exists only inside compiled code."""

LANE_INDEX = ir.IntType(32)


class VectorType(types.Type):
    """``count`` lanes of ``dtype``. A vector of booleans is a mask."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype} x {count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def lane_type(kind: Any) -> Any:
    """Return the type of one lane. A scalar counts as its own lane."""
    return kind.dtype if isinstance(kind, VectorType) else types.unliteral(kind)


def with_lane_type(kind: Any, dtype: Any) -> Any:
    """Return the vector or scalar type that has ``kind``'s shape, and lanes of ``dtype``."""
    return VectorType(dtype, kind.count) if isinstance(kind, VectorType) else dtype


def common_type(*kinds: Any) -> Any:
    """Return the type that operands are brought to, or None if they do not go together."""
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    scalars = [kind for kind in kinds if kind not in vectors]
    if len(vectors) > 1 or not all(isinstance(s, (types.Number, types.Boolean)) for s in scalars):
        return None
    return vectors.pop() if vectors else types.unliteral(kinds[0])


def broadcast(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Emit the cast of a scalar to ``target``, repeated in every lane if that is a vector."""
    if isinstance(source, VectorType):
        return value
    value = context.cast(builder, value, source, lane_type(target))
    if not isinstance(target, VectorType):
        return value
    blank = context.get_value_type(target)(ir.Undefined)
    first = builder.insert_element(blank, value, LANE_INDEX(0))
    return builder.shuffle_vector(first, blank, lane_indices([0] * target.count))


def on_common_type(emit: Callable[..., Any], kind: Any) -> Callable[..., Any]:
    """Return a code generator that calls ``emit(builder, lane type, *operands as kind)``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = [broadcast(context, builder, value, source, kind) for value, source in pairs]
        return emit(builder, lane_type(kind), *operands)

    return generate


def lane_indices(indices: Sequence[int]) -> Any:
    """Return an LLVM constant vector of lane numbers."""
    return ir.VectorType(LANE_INDEX, len(indices))([LANE_INDEX(index) for index in indices])


def call_llvm(builder: Any, name: str, result: Any, operands: Sequence[Any], variant: Any) -> Any:
    """Emit a call to the form of ``llvm.<name>`` that is made for the LLVM type ``variant``."""
    if isinstance(variant, ir.VectorType):
        suffix = f"v{variant.count}{variant.element.intrinsic_name}"
    else:
        suffix = variant.intrinsic_name
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)
