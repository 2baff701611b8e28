"""The route for a contiguous array of floats, with all but the work itself settled in advance.

It gives the same bits as `Slices`, whose set-up would outlast the work on a small array.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import thread_map
from fastmemo.kernels.special import WRITES_ENTRIES
from fastmemo.special._arguments import as_axes
from fastmemo.special._blocks import NO_SUMMARY, choose_sweep
from fastmemo.special._plan import Group, Shape, make_plan

Shortcut = Callable[[Array, float | None, Array | None], Array]

_LARGEST = 2**25


@functools.lru_cache(maxsize=1024)
def find_shortcut(
    steps: int,
    shape: Shape,
    strides: Shape,
    dtype: np.dtype[Any],
    axis: int | None,
    has_beta: bool,
    threads: int,
) -> Shortcut | None:
    """Return a function of ``(x, beta, out)`` that takes ``steps`` on such arrays, if they suit it.

    ``out`` is None, or is laid out like ``x``.
    """
    if not (dtype in NO_SUMMARY and shape and 0 < math.prod(shape) <= _LARGEST):
        return None
    axes, writes = as_axes(axis, len(shape)), bool(steps & WRITES_ENTRIES)
    order = _memory_order(shape, strides, dtype.itemsize)
    plan = make_plan(shape, (strides,), axes, dtype.itemsize, writes, False, threads)
    if not (order and plan.merged_shape and len(plan.pieces) == 1):
        return None
    _, length, inner = plan.merged_shape
    result_shape = shape if writes else tuple(n for i, n in enumerate(shape) if i not in axes)
    no_summary, empty = NO_SUMMARY[dtype], np.empty

    def prepare(group: Group) -> tuple[Any, ...]:
        start, size = group.outer.start * length * inner, group.outer.size * length * inner
        sweep: Any
        sweep, geometry = choose_sweep(size, length, inner, dtype.itemsize, group.inner.where[0])
        if hasattr(sweep, "compile"):
            # Numba would work out the types on every call, which is half the cost of a small one.
            flat = empty(0, dtype)
            example = (read_only(flat), None, 1.0 if has_beta else None, steps, flat, no_summary)
            sweep = sweep.compile(tuple(map(numba.typeof, (*example, *geometry))))
        entries = slice(start, start + size)
        return sweep, geometry, entries, entries if writes else group.place

    tasks = [prepare(group) for group in plan.groups]
    sweep, geometry = tasks[0][:2]

    def run_alone(x: Array, beta: float | None, out: Array | None) -> Array:
        if out is None:
            out = empty(result_shape, dtype, order)
        sweep(x.ravel(order), None, beta, steps, out.ravel(order), no_summary, *geometry)
        return out

    def run_flat(x: Array, beta: float | None, out: Array | None) -> Array:
        if out is None:
            out = empty(length, dtype)
        sweep(x, None, beta, steps, out, no_summary, length)
        return out

    def run_shared(x: Array, beta: float | None, out: Array | None) -> Array:
        if out is None:
            out = empty(result_shape, dtype, order)
        source, target = x.ravel(order), out.ravel(order)

        def run(task: tuple[Any, ...]) -> None:
            sweep, geometry, entries, results = task
            sweep(source[entries], None, beta, steps, target[results], no_summary, *geometry)

        thread_map(run, tasks)
        return out

    if len(tasks) > 1:
        return run_shared
    return run_flat if len(result_shape) == 1 and writes else run_alone


def _memory_order(shape: Shape, strides: Shape, itemsize: int) -> Any:
    """Return "C" or "F" for a contiguous array, and else None."""
    for order, step in (("C", -1), ("F", 1)):
        sides, jumps = shape[::step], strides[::step]
        if all(n == 1 or jumps[i] == itemsize * math.prod(sides[:i]) for i, n in enumerate(sides)):
            return order
    return None
