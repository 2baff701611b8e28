"""The operations of `fastmemo.kernels.polynomial` against their twins."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastmemo._arrays import read_only
from fastmemo.kernels.polynomial.correlation import Criterion, Search, try_models
from fastmemo.kernels.polynomial.points import LANES
from fastmemo.kernels.polynomial.trends import Trends
from fastmemo.polynomial import cross_validate, fit, learning_curve, polyfit
from fastmemo.reference import polynomial as reference

few = settings(max_examples=20)


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    given_weights: np.ndarray | None
    degree: int

    @property
    def weights(self):
        return np.ones(len(self.x)) if self.given_weights is None else self.given_weights

    def call(self, function, y=None, **options):
        y = self.y if y is None else y
        options |= {"noise": "independent"} if function is fit else {}
        return function(self.x, y, self.degree, sample_weight=self.given_weights, **options)


@st.composite
def problems(draw, ties=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    degree = draw(st.integers(0, 4))
    count = degree + draw(st.integers(6, 24))
    x = rng.permutation(count) % 6 * rng.random() if ties else rng.normal(size=count)
    x = draw(st.sampled_from([0, 2020])) + x * draw(st.sampled_from([1e-3, 1, 1e4]))
    weights = rng.uniform(0.1, 3, count) if draw(st.booleans()) else None
    return Problem(x, rng.normal(size=count), weights, degree)


def assert_same_covariance(found, expected, tolerance):
    spread = np.sqrt(expected.diagonal().astype(float))
    scale = np.outer(spread, spread)
    assert_allclose(found / scale, expected.astype(float) / scale, atol=tolerance)


@few
@given(problems() | problems(ties=True))
def test_a_series(problem):
    x, y, _, degree = problem
    found, coef = problem.call(fit), reference.fit(x, y, problem.weights, degree)
    assert_allclose(found.coef, coef.astype(float), rtol=1e-15)
    assert_allclose(found(x), (reference.powers(x, degree) @ coef).astype(float), rtol=1e-15)
    squares = reference.mean_squares(x, y, problem.weights, degree, slice(None), slice(None))
    assert found.rmse**2 == pytest.approx(squares, rel=1e-13)
    expected = reference.covariance(x, problem.weights, degree)
    assert_same_covariance(found.cov / found.noise.std**2, expected, 1e-11)
    assert found.domain == (x.min(), x.max())


@few
@given(problems(), st.sampled_from([0, 1]))
def test_a_long_series(problem, noise):
    """Copies of each point leave the solution as it is. Without noise it takes more passes."""
    x, y, _, degree = problem
    y = noise * y + (x - x[0]) ** degree + 1
    rows = np.arange(len(x)).repeat(70_000 // len(x) + 1)
    weights = None if problem.given_weights is None else problem.weights[rows]
    found = fit(x[rows], y[rows], degree, sample_weight=weights)
    coef = reference.fit(x, y, problem.weights, degree)
    values = (reference.powers(x, degree) @ coef).astype(float)
    assert_allclose(found(x), values, rtol=1e-15, atol=1e-28 * abs(y).max())
    squares = reference.mean_squares(x, y, problem.weights, degree, slice(None), slice(None))
    assert found.rmse == pytest.approx(squares**0.5, rel=1e-12, abs=1e-24 * abs(y).max())


@settings(max_examples=12)
@given(problems(), st.sampled_from([2, 11]), st.sampled_from("CF"), st.booleans())
def test_columns(problem, width, layout, holes):
    x, y, _, degree = problem
    table = np.asarray(np.sin(np.outer(y, np.arange(1, width + 1))), order=layout)
    if holes:
        table[np.argsort(x)[degree + 2 :], 0] = table[0, 1::2] = np.nan
    found = problem.call(fit, table, nan_policy="omit" if holes else "raise")
    for column, rows in enumerate(~np.isnan(table.T)):
        xs, weights = x[rows], problem.weights[rows]
        coef = reference.fit(xs, table[rows, column], weights, degree)
        assert_allclose(found.coef[:, column], coef.astype(float), rtol=1e-15)
        unscaled = found.cov[..., column] / found.noise.std[column] ** 2
        assert_same_covariance(unscaled, reference.covariance(xs, weights, degree), 1e-9)


@pytest.mark.parametrize("copies", [1, 9])
def test_columns_that_need_bases_of_their_own(copies):
    rng, x = np.random.default_rng(0), np.arange(500.0)
    table, weights = np.full((500, 11), np.nan), rng.uniform(0.1, 3, 500)
    runs = [slice(40 * column, 40 * column + 5 + column % 3) for column in range(11)]
    for column, rows in enumerate(runs):
        table[rows, column] = rng.normal(size=len(x[rows]))
    found = fit(x, np.tile(table, copies), 3, sample_weight=weights, nan_policy="omit")
    for column, rows in enumerate(runs):
        coef = reference.fit(x[rows], table[rows, column], weights[rows], 3)
        assert_allclose(found.coef[:, column], coef.astype(float), rtol=1e-15)
        values = (reference.powers(x[rows], 3) @ coef).astype(float)
        assert_allclose(found(x[rows])[:, column], values, rtol=1e-15)


@few
@given(problems())
def test_singular_values(problem):
    x, y, _, degree = problem
    x = x - x[0]
    found = polyfit(x, y, degree, full=True, w=problem.weights)[3]
    expected = reference.singular_values(x, problem.weights**2, degree)
    assert_allclose(found**2, expected**2, atol=1e-12)


@settings(max_examples=10)
@given(problems(), st.booleans())
def test_folds(problem, one_out):
    x, y, _, top = problem
    rows, degrees = np.arange(len(x)), [top // 2, top]
    folds = [(rows % 4 > 0, rows % 4 == 0), (rows > 2, rows < 2)]
    if one_out:
        folds = [(rows != row, rows == row) for row in rows]
    cv = len(x) if one_out else folds
    found = cross_validate(x, y, degrees, cv=cv, sample_weight=problem.given_weights).rmse
    expected = [
        [reference.mean_squares(x, y, problem.weights, d, *f) for f in folds] for d in degrees
    ]
    assert_allclose(found**2, expected, rtol=1e-8)


def test_the_folds_of_a_long_series():
    """Each of four points has many copies, which the folds share out at random."""
    x, y, weights = np.random.default_rng(1).random((3, 4))
    rows = np.arange(70_000) % 4
    found = cross_validate(x[rows], y[rows], 1, cv=3, sample_weight=weights[rows]).rmse[0]
    labels = np.random.default_rng(0).integers(3, size=len(rows), dtype=np.uint8)
    for fold in range(3):
        copies = np.bincount(rows + 4 * (labels == fold))
        both = np.tile(x, 2), np.tile(y, 2), np.tile(weights, 2) * copies
        expected = reference.mean_squares(*both, 1, slice(4), slice(4, 8))
        assert found[fold] ** 2 == pytest.approx(expected, rel=1e-9)


@few
@given(problems(ties=True) | problems())
def test_learning_errors(problem):
    x, y, _, degree = problem
    sizes = np.arange(degree + 1, len(x), 4)
    found, rng = (
        problem.call(learning_curve, train_sizes=sizes, repeats=2),
        np.random.default_rng(0),
    )
    orders = [rng.permutation(len(x)) for _ in range(2)]
    squares = [
        reference.learning_errors(x[o], y[o], problem.weights[o], degree, sizes) for o in orders
    ]
    train, test = np.sqrt(squares).T
    assert_allclose(found.test_errors, test, rtol=1e-8)
    assert_allclose(found.train_rmse, train.mean(axis=1), rtol=1e-8, atol=1e-9)


@few
@given(problems(ties=True) | problems(), st.booleans())
def test_the_deviance_of_correlated_noise(problem, restricted):
    x, weights, order = np.sort(problem.x), problem.weights, problem.degree + 1
    y = np.where(np.arange(len(x)) == 3 + order, np.nan, problem.y)
    rng, kept, gap = np.random.default_rng(0), ~np.isnan(y), np.ptp(x) / 10
    nodes, scales = np.linspace(x[0], x[-1], order), np.full(order, 2 / np.ptp(x))
    polynomial = (each[:, None] for each in (nodes, scales, rng.normal(size=order)))
    trends = Trends(read_only(x), y[None], np.sqrt(weights)[None], *polynomial)
    criterion = Criterion(rng.random(order), restricted, 0.0, gap, 9.0)
    search = Search(
        np.ones(1), np.full((1, 2, order), np.inf), np.zeros((1, 2)), *np.full((4, 1), np.inf)
    )
    models, room = rng.uniform(-1, 3, (2, LANES)), np.empty((order + 1, order + 1, LANES))
    try_models(trends, criterion, models, 0.0, search, room)

    x, y, weights, expected = x[kept], y[kept], weights[kept], []
    design = np.cumprod(np.c_[np.ones(len(x)), (x[:, None] - nodes[:-1]) * scales[:-1]], axis=1)
    for gaps, roughness in np.exp(models.T):
        share = 1 / (1 + roughness * (1 - np.exp(-2 / gaps)))
        noise = reference.noise_covariance(x, weights, gaps * gap, share)
        squares = [reference.generalised_squares(x, y, noise, d) for d in range(order)]
        volume = np.linalg.slogdet(design.T @ np.linalg.solve(noise, design))[1]
        log_det = np.linalg.slogdet(noise * weights)[1] + restricted * volume
        expected.append((len(x) - restricted * order) * np.log(squares) + log_det)
    expected += criterion.penalties
    assert_allclose(search.lowest[0, 1], expected.min(axis=0), atol=1e-6)
    assert_allclose(search.models[0], models[:, expected.min(axis=1).argmin()])


@pytest.mark.parametrize("count", [200, 3000])
@pytest.mark.parametrize("noise", ["varying", "correlated"])
def test_noise_that_grows_with_x(count, noise):
    rng = np.random.default_rng(1)
    x, weights = rng.integers(0, 500, count) / 100, rng.uniform(0.5, 2, count)
    y = (1 + x) * rng.normal(size=count) / np.sqrt(weights)
    found = fit(x, y, 1, sample_weight=weights, noise=noise)
    sizes = reference.noise_line(x, (y - found(x)) * np.sqrt(weights))
    assert found.noise.std_ratio == pytest.approx(sizes.max() / sizes.min(), rel=0.1)
    if count == 200:
        length, share = found.noise.length_scale or 1, found.noise.share
        shape = reference.noise_covariance(x, weights * np.mean(sizes**2) / sizes**2, length, share)
        expected = found.noise.std**2 * reference.sandwich(x, weights, shape, 1)
        assert_same_covariance(found.cov, expected, 0.03)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_the_covariance_under_correlated_noise(degree):
    rng = np.random.default_rng(degree)
    x, weights = rng.integers(0, 150, 90) / 10, rng.uniform(0.5, 2, 90)
    y = rng.multivariate_normal(np.zeros(90), reference.noise_covariance(x, weights, 1, 0.9))
    found = fit(x, y, degree, sample_weight=weights, noise="correlated")
    noise = reference.noise_covariance(x, weights, found.noise.length_scale, found.noise.share)
    variance = reference.generalised_squares(x, y, noise, degree) / (89 - degree)
    assert found.noise.std**2 == pytest.approx(variance, rel=1e-9)
    assert_same_covariance(
        found.cov, variance * reference.sandwich(x, weights, noise, degree), 1e-9
    )
