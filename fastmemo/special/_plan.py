"""From the arrays' shape, strides and types to a function that runs the kernels on such arrays.

Nothing here depends on the number of threads, so results are the same bits at any count.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, cast

import numba
import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastmemo._arrays import Array, read_only, require_memory
from fastmemo._threads import ALONE, team
from fastmemo.kernels.special.quads import LINE_BYTES
from fastmemo.kernels.special.staging import Walk
from fastmemo.kernels.special.summaries import MAX_SLICES
from fastmemo.kernels.special.terms import PLAIN_TERMS
from fastmemo.kernels.special.tiles import (
    STAGED_ENTRIES,
    TASKS_PER_CALL,
    Staging,
    Tiling,
    run_tasks,
)
from fastmemo.special._arguments import DOUBLE, SINGLE, Axis, DType, as_axes, require_size

LOGSUMEXP, SOFTMAX, LOG_SOFTMAX = range(3)

Shape = tuple[int, ...]
Runner = Callable[[Array, Any, float | None], Any]
"""Takes ``(x, other, beta)``, and returns the result. With weights it returns the signs too."""

_TASK_ENTRIES = 2**13
"""A microsecond or two of work. Half of it stays in a first-level cache."""
_CACHED_ENTRIES = 2**16
"""What stays in a second-level cache from one step to the next."""
_PLAIN_TYPES = {SINGLE: SINGLE} | {np.dtype(code): DOUBLE for code in "dbBhHiI"}


def compute(
    function: int, x: Array, axes: Shape, dtype: DType, beta: float | None, other: Array | None
) -> Any:
    """Plan and run, for any real arrays that are aligned and not empty."""
    x = _readable(x)
    layout: tuple[Any, ...] = ()
    if other is not None:
        other = _readable(other)
        layout = other.strides, other.dtype
    run = plan(function, x.shape, axes, dtype, beta is not None, x.strides, x.dtype, *layout)
    return cast(Runner, run)(x, other, beta)


def _readable(array: Array) -> Array:
    """Vectors hold neither halves nor booleans."""
    if array.dtype.char == "e":
        return array.astype(SINGLE)
    return array.view(np.uint8) if array.dtype.kind == "b" else array


@lru_cache(maxsize=1024)
def plan(
    function: int,
    shape: Shape,
    axis: Axis,
    dtype: DType | None,
    has_beta: bool,
    x_strides: Shape,
    x_type: DType,
    other_strides: Shape | None = None,
    other_type: DType | None = None,
) -> Runner | None:
    """Return the runner that computes in ``dtype``, or None if the input needs converting first.

    Without a ``dtype``, that follows from ``x``. The ``other`` array has the shape of ``x``, and is
    the weights of `logsumexp`, or else ``out``.
    """
    moving = [i for i, side in enumerate(shape) if side > 1]
    size, writes = math.prod(shape), function != LOGSUMEXP
    dtype = _PLAIN_TYPES.get(x_type) if dtype is None else dtype
    if not (shape and size) or dtype is None:
        return None
    if any(x_strides[i] % x_type.itemsize for i in moving):
        return None
    require_size(size, "x" if writes else "a")
    axes, lanes = as_axes(axis, len(shape)), LINE_BYTES // dtype.itemsize
    # From here on, strides count entries, and lists of axes go from the fastest to the slowest.
    strides = [stride // x_type.itemsize for stride in x_strides]
    moving.sort(key=lambda i: (abs(strides[i]) or math.inf, -i))
    flat_x, packed = _flattener(shape, strides), _packed(shape, moving)
    if size <= _TASK_ENTRIES and (flat_x or x_type != dtype):
        # A copy of so few entries costs less than staging them, and needs no code of its own.
        tidy = tuple(stride * dtype.itemsize for stride in packed)
        layouts = tidy, dtype, other_strides, other_type
        on_copy = plan(function, shape, axis, dtype, has_beta, *layouts)
        return partial(_copy_and_run, tidy, dtype, on_copy)
    summed, kept = [i for i in moving if i in axes], [i for i in moving if i not in axes]
    inner = moving[: moving.index(summed[0])] if summed else kept
    length, breadth = math.prod(shape[i] for i in summed), math.prod(shape[i] for i in inner)

    shown = [i for i in range(len(shape)) if writes or i not in axes]
    packed, result_shape = packed if writes else _packed(shape, kept), [shape[i] for i in shown]
    result_strides = [packed[i] * dtype.itemsize for i in shown]
    new_result = partial(cast(Any, np.ndarray), result_shape, dtype, None, 0, result_strides)
    others = packed if writes else strides
    if other_strides and other_type is not None:
        others = [stride // other_type.itemsize for stride in other_strides]
    if not writes or other_type is None:
        require_memory(math.prod(result_shape) * dtype.itemsize, "the result", "work on parts")

    # Vectors go along the slices or across them: the way that memory does, if that fills them.
    slices, direct = size // length, _packed(shape, inner + summed + kept[len(inner) :])
    is_direct = x_type == dtype and all(strides[i] == direct[i] for i in moving)
    is_other_direct = {other_type} <= {dtype, None} and all(others[i] == direct[i] for i in moving)
    # Rows too long for scratch memory are copied into the result, or they would be copied twice.
    is_in_out = writes and is_other_direct and not is_direct and breadth == 1
    is_in_out &= length > STAGED_ENTRIES
    is_direct = is_in_out or (is_direct and is_other_direct)
    if is_direct and size < _TASK_ENTRIES // 32:
        is_across = breadth > 1
    else:
        is_across = breadth >= 2 * lanes or (length < lanes and slices >= 4 * lanes)
        is_direct &= breadth >= 2 * lanes if is_across else breadth == 1
    tiling = _cut((slices, length, breadth), lanes, is_across, is_direct, function != SOFTMAX)
    walk = partial(_walk, shape, kept, summed)
    is_staged = is_in_out or not is_direct
    staging = Staging(walk(strides), walk(others), is_in_out) if is_staged else None

    is_cut, weight_type = tiling.pieces > 1, None if writes else other_type
    kernel = _compile(tiling, staging, writes, has_beta, (dtype, x_type, weight_type))
    starts = range(0, -(-tiling.tiles // tiling.batch) * (1 + (writes and is_cut)), TASKS_PER_CALL)
    seconds = size * dtype.itemsize * (1e-10 if staging else 5e-11)
    seconds *= seconds > 1.3e-5  # Below this, a helper can lose more in fetching than it saves.
    room = tiling.tiles, 3 * _round_up(tiling.width, 4 * lanes if is_across else lanes)
    require_memory(is_cut * math.prod(room) * dtype.itemsize, "the partial sums", "work on parts")
    flat_other = _flattener(shape, others)

    def run(x: Array, other: Any, beta: float | None) -> Any:
        weights = out = logs = signs = None
        if writes:
            result = new_result() if other is None else other
            out = flat_other(result) if flat_other else result.ravel("K")
        else:
            result = new_result()
            logs = result.ravel("K")
            if other is not None:
                weights = flat_other(other) if flat_other else other.ravel("K")
                result = result, new_result()
                signs = result[1].ravel("K")
        x = flat_x(x) if flat_x else x.ravel("K")
        sums = np.empty(room, dtype) if is_cut else None
        for start in starts:
            kernel(team(seconds), start, tiling, staging, x, weights, beta, out, logs, signs, sums)
        return result

    return run


def _copy_and_run(strides: Shape, dtype: DType, run: Any, x: Array, *rest: Any) -> Any:
    copy: Array = np.ndarray(x.shape, dtype, None, 0, strides)
    copy[...] = x
    return run(copy, *rest)


def _cut(sizes: Shape, lanes: int, is_across: bool, is_direct: bool, takes_logs: bool) -> Tiling:
    """Keep slices whole if a tile of them fits the cache, since pieces are read twice."""
    slices, length, breadth = sizes
    is_short = not is_across and length <= PLAIN_TERMS * lanes and slices >= 4
    unit = 4 * lanes if is_across else 4 if is_short else 1
    # A tile takes runs of memory from columns, long enough for the processor to fetch ahead.
    least = max(unit, min(breadth, 4 * unit if is_across and is_direct else 2 * lanes))
    if not (is_across and is_direct):
        breadth = slices
    width = _even_part(breadth, min(max(_TASK_ENTRIES // 2 // length, least), MAX_SLICES), unit)
    depth, room = length, _CACHED_ENTRIES if is_direct else STAGED_ENTRIES
    if width * length > room:
        if is_across and is_direct:
            width = _even_part(breadth, MAX_SLICES, unit)
        # Deep pieces have few summaries to merge, and shallow ones share out evenly.
        depth = max(_TASK_ENTRIES // width, min(slices * length // 64, room // 2) // width, 128)
        depth = _even_part(length, depth, PLAIN_TERMS if is_across else 4 * lanes)
    pieces = -(-length // depth)
    tiles = slices // breadth * -(-breadth // width) * pieces
    batch = max(_TASK_ENTRIES // (width * depth), 1)
    step = (breadth if is_direct else width) if is_across else None
    choices = step, is_short or None, takes_logs or None
    return Tiling(breadth, length, width, depth, pieces, tiles, batch, *choices)


def _round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _even_part(total: int, most: int, unit: int) -> int:
    """Return the size of the fewest parts that make ``total``, up to ``most`` in whole units."""
    return min(_round_up(math.ceil(total / math.ceil(total / most)), unit), total)


def _packed(shape: Shape, axes: Sequence[int]) -> list[int]:
    """Return the strides of contiguous memory, whose ``axes`` go from fast to slow."""
    strides, size = [1] * len(shape), 1
    for axis in axes:
        strides[axis], size = size, size * shape[axis]
    return strides


def _walk(shape: Shape, kept: list[int], summed: list[int], strides: list[int]) -> Walk:
    def merged(axes: list[int]) -> Array:
        rows: list[list[int]] = []
        for axis in axes:
            if rows and strides[axis] == rows[-1][0] * rows[-1][1]:
                rows[-1][0] *= shape[axis]
            else:
                rows.append([shape[axis], strides[axis]])
        return np.array(rows or [[1, 0]], np.intp)

    origin = -sum(min((side - 1) * stride, 0) for side, stride in zip(shape, strides, strict=True))
    return Walk(origin, merged(kept), merged(summed))


def _flattener(shape: Shape, strides: list[int]) -> Callable[[Array], Array] | None:
    """Return a function that views all the memory that such an array spans, unless `ravel` does."""
    moving = sorted((i for i, side in enumerate(shape) if side > 1), key=strides.__getitem__)
    packed = _packed(shape, moving)
    if all(strides[i] == packed[i] for i in moving):
        return None
    upward = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)
    span = 1 + sum((shape[i] - 1) * abs(strides[i]) for i in moving)
    return lambda array: as_strided(array[upward], (span,), (array.itemsize,))


_machine_code: dict[Any, Callable[..., None]] = {}


def _compile(
    tiling: Tiling, staging: Staging | None, writes: bool, has_beta: bool, dtypes: tuple[Any, ...]
) -> Callable[..., None]:
    """Return `run_tasks` for these types, which Numba would work out again on every call."""
    if numba.config.DISABLE_JIT:
        return run_tasks
    key = *map(type, tiling), tiling.pieces > 1, not staging, writes, has_beta, dtypes
    if key not in _machine_code:
        flat, x, weights = (None if each is None else np.empty(0, each) for each in dtypes)
        inputs = (None if each is None else read_only(each) for each in (x, weights))
        results = (flat, None, None) if writes else (None, flat, None if weights is None else flat)
        sums = np.empty((0, 0), dtypes[0]) if tiling.pieces > 1 else None
        example = ALONE, 0, tiling, staging, *inputs, 1.0 if has_beta else None, *results, sums
        _machine_code[key] = cast(Any, run_tasks).compile(tuple(map(numba.typeof, example)))
    return _machine_code[key]
