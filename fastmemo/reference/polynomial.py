"""Least squares for polynomials, in exact fractions.

Arrays of fractions have the dtype ``object``. ``weights`` always multiply the squared residuals.
A basis is the three rows of the kernels: nodes, scales and the pilot's coefficients.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def exact(values: Any) -> Array:
    """Return the values as fractions."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values).astype(object))


def solve(matrix: Array, right: Array) -> Array:
    """Solve a positive definite system by Gauss-Jordan elimination."""
    rows = np.column_stack([matrix, right])
    for k in range(len(rows)):
        pivot = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, len(rows) :].reshape(right.shape)


def least_squares(design: Array, y: Any, weights: Any) -> Array:
    """Solve the normal equations."""
    weighted = design.T * exact(weights)
    return solve(weighted @ design, weighted @ exact(y))


def powers(x: Any, degree: int) -> Array:
    """Return the Vandermonde matrix, lowest power first."""
    return exact(x)[:, None] ** np.arange(degree + 1).astype(object)


def newton(x: Any, basis: Array) -> Array:
    """Return the value of each basis polynomial, as a column."""
    factors = (exact(x)[:, None] - exact(basis[0, :-1])) * exact(basis[1, :-1])
    return np.column_stack([exact(np.ones(len(x))), np.cumprod(factors, axis=1)])


def choose_basis(x: Any, weights: Any, order: int) -> list[Fraction]:
    """Return the nodes: the pivots of Gaussian elimination on the weighted Vandermonde matrix."""
    matrix, nodes = powers(x, order - 1), []
    for k in range(order):
        row = np.argmax(exact(weights) * matrix[:, k] ** 2)
        if matrix[row, k] == 0:
            break
        nodes.append(exact(x)[row])
        matrix -= np.outer(matrix[:, k], matrix[row] / matrix[row, k])
    return nodes


def add_gram(x: Any, y: Any, weights: Any, basis: Array) -> Array:
    """Return the weighted products of the basis polynomials and what the pilot leaves of y."""
    design = newton(x, basis)
    columns = np.column_stack([design, exact(y) - design @ exact(basis[2])])
    return (columns.T * exact(weights)) @ columns


def start_series(x: Any, y: Any, weights: Any, basis: Array) -> tuple[Array, Array]:
    """Return the Newton coefficients, and the covariance of those of the powers for unit noise."""
    design = powers(x, basis.shape[1] - 1)
    covariance = solve((design.T * exact(weights)) @ design, exact(np.eye(basis.shape[1])))
    return least_squares(newton(x, basis), y, weights), covariance


def evaluate(basis: Array, coef: Array, x: Any) -> Array:
    """Return the values of a polynomial in Newton form."""
    return newton(x, basis) @ coef


def project(x: Any, y: Any, weights: Any, basis: Array, coef: Array) -> Array:
    """Return the sum of the weighted residuals times each basis polynomial."""
    return (exact(weights) * (exact(y) - evaluate(basis, coef, x))) @ newton(x, basis)


def sum_moments(x: Any, y: Any, weights: Any, centre: float, scale: float, degree: int) -> Array:
    """Return the weighted sums of the powers of t, of y times the lower ones, and of y squared."""
    table, y = powers((exact(x) - exact(centre)) * exact(scale), 2 * degree), exact(y)
    return exact(weights) @ np.column_stack([table, table[:, : degree + 1] * y[:, None], y**2])


project_moments = project
"""The moments only hold the points in another form."""


def correct_series(x: Any, y: Any, weights: Any, basis: Array, coef: Array) -> Array:
    """Return Newton coefficients plus the fit to their residuals."""
    return coef + least_squares(newton(x, basis), exact(y) - evaluate(basis, coef, x), weights)


def fit_series(x: Any, y: Any, weights: Any, degree: int) -> Array:
    """Return the coefficients of the powers of x, lowest first."""
    return least_squares(powers(x, degree), y, weights)


def fit_columns(x: Any, table: Array, weights: Any, degree: int) -> Array:
    """Return `fit_series` for each column."""
    return np.column_stack([fit_series(x, y, weights, degree) for y in table.T])


def vandermonde_triangle(x: Any, weights: Any, degree: int) -> Array:
    """Return the triangle times its transpose: the cosines between the weighted powers of x."""
    design = powers(x, degree)
    products = ((design.T * exact(weights)) @ design).astype(float)
    return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))


def solve_degrees(
    x: Any, y: Any, weights: Any, basis: Array, degrees: Sequence[int]
) -> list[Array]:
    """Return the Newton coefficients of a separate fit for each degree."""
    return [least_squares(newton(x, basis)[:, : degree + 1], y, weights) for degree in degrees]


def mean_squares(x: Array, y: Array, weights: Array, degree: int, train: Any, test: Any) -> float:
    """Fit to some rows, and return the weighted mean squared error on others."""
    coef = fit_series(x[train], y[train], weights[train], degree)
    residuals = exact(y[test]) - powers(x[test], degree) @ coef
    return float(exact(weights[test]) @ residuals**2 / exact(weights[test]).sum())


def leave_one_out(x: Array, y: Array, weights: Array, degree: int) -> Array:
    """Return the size of each point's residual from a fit to the others."""
    rows = np.arange(len(x))
    return np.sqrt([mean_squares(x, y, weights, degree, rows != i, rows == i) for i in rows])


def learning_errors(x: Array, y: Array, weights: Array, degree: int, sizes: Any) -> Array:
    """Return, for each size, the mean squared errors on that many first points and on the rest."""
    errors = []
    for size in sizes:
        train, test = slice(size), slice(size, None)
        allowed = min(degree, len(set(x[train])) - 1)
        errors.append([mean_squares(x, y, weights, allowed, train, rows) for rows in (train, test)])
    return np.array(errors)
