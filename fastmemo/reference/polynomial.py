"""Least squares for polynomials in exact fractions, and correlated noise by dense matrices.

Arrays of fractions have the dtype ``object``. ``weights`` always multiply the squared residuals.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def exact(values: Any) -> Array:
    """Return the values as fractions."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values).astype(object))


def powers(x: Any, degree: int) -> Array:
    """Return the Vandermonde matrix, lowest power first."""
    return exact(x)[:, None] ** np.arange(degree + 1).astype(object)


def solve(matrix: Array, right: Array) -> Array:
    """Solve a positive definite system by Gauss-Jordan elimination."""
    rows = np.column_stack([matrix, right])
    for k in range(len(rows)):
        pivot = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, len(rows) :].reshape(right.shape)


def gram(x: Any, weights: Any, degree: int) -> Array:
    """Return the weighted sums of products of the powers of x."""
    return (powers(x, degree).T * exact(weights)) @ powers(x, degree)


def fit(x: Any, y: Any, weights: Any, degree: int) -> Array:
    """Return the coefficients of the powers of x, lowest first."""
    return solve(gram(x, weights, degree), powers(x, degree).T @ (exact(weights) * exact(y)))


def covariance(x: Any, weights: Any, degree: int) -> Array:
    """Return the covariance of `fit`, for independent noise of variance ``1 / weights``."""
    return solve(gram(x, weights, degree), exact(np.eye(degree + 1)))


def singular_values(x: Any, weights: Any, degree: int) -> Array:
    """Return those of the weighted Vandermonde matrix whose columns have length 1."""
    products = gram(x, weights, degree).astype(float)
    cosines = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return np.sqrt(abs(np.linalg.eigvalsh(cosines)))[::-1]


def mean_squares(x: Array, y: Array, weights: Array, degree: int, train: Any, test: Any) -> float:
    """Fit to some rows, and return the weighted mean squared error on others."""
    coef = fit(x[train], y[train], weights[train], degree)
    residuals = exact(y[test]) - powers(x[test], degree) @ coef
    return float(exact(weights[test]) @ residuals**2 / exact(weights[test]).sum())


def learning_errors(x: Array, y: Array, weights: Array, degree: int, sizes: Any) -> Array:
    """Return, for each size, the mean squared errors on that many first points and on the rest."""
    errors = []
    for size in sizes:
        train, test = slice(size), slice(size, None)
        allowed = min(degree, len(set(x[train])) - 1)
        errors.append([mean_squares(x, y, weights, allowed, train, rows) for rows in (train, test)])
    return np.array(errors)


def noise_covariance(x: Array, weights: Array, length: float, share: float) -> Array:
    """Return the covariance of correlated noise, whose variance is ``1 / weights``."""
    decays = np.exp(-abs(x[:, None] - x) / length)
    return (share * decays + (1 - share) * np.eye(len(x))) / np.sqrt(np.outer(weights, weights))


def generalised_squares(x: Array, y: Array, noise: Array, degree: int) -> float:
    """Return the least sum of squared residuals, once they are freed of their covariance."""
    design = np.vander((x - x.mean()) / np.ptp(x), degree + 1)
    white = np.linalg.solve(np.linalg.cholesky(noise), np.column_stack([design, y]))
    return float(np.linalg.qr(white).R[-1, -1] ** 2)


def sandwich(x: Array, weights: Array, noise: Array, degree: int) -> Array:
    """Return the covariance of `fit`, for noise of a given covariance."""
    estimator = (covariance(x, weights, degree) @ powers(x, degree).T).astype(float) * weights
    return estimator @ noise @ estimator.T


def noise_line(x: Array, residuals: Array) -> Array:
    """Return at each x the line, of those on a fine grid, that Laplace's likelihood prefers."""
    along = (x - x.min()) / np.ptp(x)
    lines = 1 - along + np.geomspace(0.01, 100, 1000)[:, None] * along
    lines *= np.mean(abs(residuals) / lines, axis=1, keepdims=True)
    return lines[np.log(lines).sum(axis=1).argmin()]
