"""From the arrays' shape, strides and types to a function that runs the kernels on such arrays."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import ALONE, team
from fastmemo.kernels.special.quads import LINE_BYTES
from fastmemo.kernels.special.single import SHORT_BYTES, run_short
from fastmemo.kernels.special.staging import Staging
from fastmemo.kernels.special.tiles import TASKS_PER_CALL, run_tasks
from fastmemo.special._arguments import DOUBLE, SINGLE, Axis, DType, as_axes, require_size
from fastmemo.special._machine_code import compiled, copier
from fastmemo.special._tiling import Shape, Slices, packed_strides, round_up

LOGSUMEXP, SOFTMAX, LOG_SOFTMAX = range(3)

Runner = Callable[[Array, Any, float | None], Any]
"""Takes ``(x, other, beta)``, and returns the result. With weights it returns the signs too.

It returns None if it met `HUGE` integers, whose gaps a float may have rounded.
"""

PLAIN_TYPES = {SINGLE: SINGLE} | {np.dtype(code): DOUBLE for code in "dbBhHiIqQ"}
"""The dtypes that need no converting, with those of their results."""
_BYTE = np.dtype(np.uint8)


def compute(
    function: int, x: Array, axes: Axis, dtype: DType, beta: float | None, other: Array | None
) -> Any:
    """Plan and run, for any real arrays that are aligned and not empty."""
    x = _readable(x)
    layout: tuple[Any, ...] = ()
    if other is not None:
        other = _readable(other)
        layout = other.shape, other.strides, other.dtype
    run = plan(function, x.shape, axes, dtype, beta is not None, x.strides, x.dtype, *layout)
    return cast(Runner, run)(x, other, beta)


def _readable(array: Array) -> Array:
    """Vectors hold neither halves nor booleans."""
    if array.dtype.char == "e":
        return array.astype(SINGLE)
    return array.view(_BYTE) if array.dtype.kind == "b" else array


@lru_cache(maxsize=1024)
def plan(
    function: int,
    shape: Shape,
    axis: Axis,
    dtype: DType | None,
    has_beta: bool,
    x_strides: Shape,
    x_type: DType,
    other_shape: Shape = (),
    other_strides: Shape = (),
    other_type: DType | None = None,
) -> Runner | None:
    """Return the runner that computes in ``dtype``, or None if the input needs converting first.

    Without a ``dtype``, that follows from ``x``. The ``other`` array is the weights of
    `logsumexp`, or else ``out``.
    """
    size, writes = math.prod(shape), function != LOGSUMEXP
    dtype = PLAIN_TYPES.get(x_type) if dtype is None else dtype
    if not (shape and size) or dtype is None:
        return None
    strides = others = _entry_strides(shape, shape, x_strides, x_type)
    if other_type is not None:
        others = _entry_strides(shape, other_shape, other_strides, other_type)
    if strides is None or others is None:
        return None
    require_size(size, "x" if writes else "a")
    axes, lanes = as_axes(axis, len(shape)), LINE_BYTES // dtype.itemsize
    moving = [i for i, side in enumerate(shape) if side > 1]
    moving.sort(key=lambda i: (abs(strides[i]) or math.inf, -i))
    summed, kept = [i for i in moving if i in axes], [i for i in moving if i not in axes]
    slices = Slices(shape, summed, kept, moving[: moving.index(summed[0])] if summed else kept)

    shown = [i for i in range(len(shape)) if writes or i not in axes]
    packed, sides = packed_strides(shape, moving if writes else kept), [shape[i] for i in shown]
    new_result = _allocator(sides, [packed[i] for i in shown], dtype)
    if not writes or other_type is None:
        others = packed if writes else others
        require_memory(math.prod(sides) * dtype.itemsize, "the result", "work on parts")
    is_weighted = not writes and other_type is not None
    other_type = dtype if other_type is None else other_type

    # A tile that cannot be read where it lies is copied to its place in the result, if that suits.
    is_x_plain = x_type == dtype and slices.is_matrices(strides)
    is_matrices = is_x_plain or (writes and not slices.has_small_matrices())
    is_matrices &= other_type == dtype and slices.is_matrices(others)
    tiling, is_direct = slices.tiling(lanes, is_matrices, function != SOFTMAX)
    staging = None
    if not (is_direct and is_x_plain):
        copies_other = is_weighted or (writes and not is_direct)
        copiers = copier(x_type, dtype), copier(other_type, dtype) if copies_other else 0
        may_round = writes and x_type.kind != "f" and x_type.itemsize == 8
        staging = Staging(slices.walk(strides), slices.walk(others), *copiers, is_direct, may_round)

    beta, takes_logs, is_cut = 1.0 if has_beta else None, tiling.takes_logs, tiling.pieces > 1
    results = (dtype, None) if writes else (None, dtype)
    if not (kept or staging or is_weighted) and size * dtype.itemsize <= SHORT_BYTES:
        short = compiled(run_short, dtype, beta, takes_logs, *results)

        def run_one(x: Array, out: Any, beta: float | None) -> Any:
            out = new_result() if out is None else out
            short(x, beta, takes_logs, out, out)
            return out

        return run_one

    room = tiling.tiles, 3 * round_up(tiling.width, 4 * lanes if tiling.step else lanes)
    require_memory(is_cut * math.prod(room) * dtype.itemsize, "the partial sums", "work on parts")
    source = _BYTE if staging else dtype  # Only the copiers know the dtypes of staged arrays.
    weights, signs = (source, dtype) if is_weighted else (None, None)
    arrays = source, weights, *results, signs, np.empty((0, 0), dtype) if is_cut else None
    kernel = compiled(run_tasks, ALONE, 0, tiling, staging, beta, *arrays)
    starts = range(0, -(-tiling.tiles // tiling.batch) * (1 + (writes and is_cut)), TASKS_PER_CALL)
    seconds = size * dtype.itemsize * (1e-10 if staging else 5e-11)
    seconds *= seconds > 1.3e-5  # Below this, a helper can lose more in fetching than it saves.

    def run(x: Array, other: Any, beta: float | None) -> Any:
        # The kernel takes what its function has, and passes over the other arguments.
        result = other if writes and other is not None else new_result()
        signs = new_result() if is_weighted else None
        sums = np.empty(room, dtype) if is_cut else None
        for start in starts:
            board = team(seconds) if seconds else ALONE
            if kernel(board, start, tiling, staging, beta, x, other, result, result, signs, sums):
                return None
        return (result, signs) if is_weighted else result

    return run


def _entry_strides(shape: Shape, sides: Shape, strides: Shape, dtype: DType) -> list[int] | None:
    """Return the strides, in entries, that broadcast an array to ``shape``, or None if none do."""
    found = [0] * (len(shape) - len(sides))
    if len(sides) > len(shape):
        return None
    for wanted, side, stride in zip(shape[len(found) :], sides, strides, strict=True):
        if side != 1 and (side != wanted or stride % dtype.itemsize):
            return None
        found.append(stride // dtype.itemsize * (side > 1))
    return found


def _allocator(shape: Shape, strides: Shape, dtype: DType) -> Callable[[], Array]:
    if strides == packed_strides(shape, list(range(len(shape)))[::-1]):
        return partial(np.empty, tuple(shape), dtype)  # This takes half as long.
    in_bytes = tuple(stride * dtype.itemsize for stride in strides)
    return partial(cast(Any, np.ndarray), tuple(shape), dtype, None, 0, in_bytes)
