"""Polynomials in the Newton bases of fits: their values, derivatives and powers.

``rows[row, k, column]`` holds several polynomials for each column, whose number may also be 1.
"""

import numpy as np

from fastmemo._arrays import Array, read_only, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.evaluation import evaluate, expand
from fastmemo.kernels.polynomial.points import LANES
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.polynomial._passes import TASK


def values_at(fits: Fits, x: Array) -> Array:
    """Return the fits' values at ``x``, with a last axis for the columns."""
    flat, width = read_only(x.ravel()), fits.newton.shape[-1]
    require_memory(8 * flat.size * width, "the values", "evaluate fewer at a time")
    out = np.empty((width, len(flat)))
    if out.size <= TASK:
        evaluate(fits, 0, flat, out)
    else:
        # Either way, each part of `out` is contiguous.
        groups = spans(width, max(TASK // max(len(flat), LANES), 1))
        thread_map(
            lambda task: evaluate(fits, task[0].start, flat[task[1]], out[task]),
            [(group, rows) for group in groups for rows in spans(len(flat), TASK)],
        )
    return out.T.reshape(*x.shape, width)


def with_newton(fits: Fits, row: Array) -> Fits:
    """Return other polynomials in the same bases, for `values_at`."""
    newton = np.zeros((len(row), 2, row.shape[1]))
    newton[:, 0] = row
    return fits._replace(newton=newton)


def differentiated(fits: Fits, rows: Array) -> Array:
    """Return the derivatives of ``rows``, in the same bases."""
    nodes, scales = fits.nodes, fits.scales
    slope, out = np.zeros_like(nodes), np.zeros_like(rows)  # That of each basis polynomial in turn.
    for k in range(len(nodes) - 1):
        raised = slope[:k] / scales[:k]
        slope *= nodes - nodes[k]
        slope[1 : k + 1] += raised
        slope[k] += 1
        slope *= scales[k]
        out += rows[:, k + 1, None] * slope
    return out


def in_powers(fits: Fits, origin: float, rows: Array) -> Array:
    """Return the coefficients of ``rows`` in the powers of ``origin + x``."""
    out = np.zeros(rows.shape)
    expand(fits, origin, np.ascontiguousarray(rows), out)
    return out


def covariance(roots: Array, std: Array) -> Array:
    """Return ``std**2 * roots.T @ roots`` for each column."""
    require_memory(8 * len(roots[0]) ** 2 * len(std), "the covariance", "use stderr")
    return np.einsum("mjc,mkc->jkc", roots, roots) * std**2
