"""Each kernel of `fastmemo.kernels.polynomial` against its twin in exact fractions."""

from typing import NamedTuple

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastmemo._arrays import read_only
from fastmemo.kernels.polynomial.basis import NODE, choose_basis
from fastmemo.kernels.polynomial.double_double import PAIR
from fastmemo.kernels.polynomial.evaluation import evaluate
from fastmemo.kernels.polynomial.fitting import (
    correct_series,
    fit_columns,
    fit_series,
    start_series,
)
from fastmemo.kernels.polynomial.moments import MOMENT_ROUNDING, project_moments, sum_moments
from fastmemo.kernels.polynomial.normal_equations import add_gram
from fastmemo.kernels.polynomial.points import LANES
from fastmemo.kernels.polynomial.refinement import GRAM, INVERSE, ROOT, project
from fastmemo.kernels.polynomial.validation import (
    learning_errors,
    leave_one_out,
    mean_squares,
    solve_degrees,
)
from fastmemo.kernels.polynomial.vandermonde import vandermonde_triangle
from fastmemo.reference import polynomial as reference
from fastmemo.reference.polynomial import exact

few = settings(max_examples=20)


class Problem(NamedTuple):
    points: tuple
    degree: int

    @property
    def data(self):
        """x, y and the weights, as the twins take them."""
        x, y, w, power = self.points
        return x, y, exact(w) ** power if power else np.ones(len(x))

    @property
    def count(self):
        return len(self.points[0])

    def blanks(self):
        order = self.degree + 1
        system = np.zeros((3, order + 1, order + 1))
        return np.empty((3, order)), system, np.zeros((3 * order + 1, LANES))

    def started(self):
        basis, system, solution = self.blanks()
        choose_basis(self.points, self.count, np.empty(2 * self.count), basis)
        *_, peak = add_gram(self.points, 0, self.count, basis, system[GRAM])
        return basis, system, solution, start_series(basis, system, 0.0, peak, solution), peak


@st.composite
def problems(draw, powers=(0, 1, 2), ties=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    degree, power = draw(st.integers(0, 4)), draw(st.sampled_from(powers))
    count = degree + draw(st.integers(3, 20))
    x = rng.integers(0, 6, count) * rng.random() if ties else rng.normal(size=count)
    x = draw(st.sampled_from([0, 2020])) + x * draw(st.sampled_from([1e-3, 1, 1e4]))
    w = rng.uniform(0.1, 3, count if power else 0)
    return Problem((*map(read_only, (x, rng.normal(size=count), w)), power), degree)


def newton_coef(solution, lane=0):
    return exact(solution[: 2 * (len(solution) // 3), lane]).reshape(-1, 2).sum(axis=1)


def assert_close(found, expected, tolerance):
    """Within ``tolerance`` of the largest expected value, or of 1."""
    assert np.max(abs(exact(found) - expected)) <= tolerance * max(np.max(abs(expected)), 1)


@few
@given(problems(powers=(1, 2), ties=True) | problems())
def test_choose_basis(problem):
    x, _, weights = problem.data
    basis = problem.blanks()[0]
    found = choose_basis(problem.points, len(x), np.empty(2 * len(x)), basis)
    assert list(basis[NODE, :found]) == reference.choose_basis(x, weights, problem.degree + 1)


@few
@given(problems(), st.integers(0, 2))
def test_add_gram(problem, start):
    basis, gram = problem.started()[0], np.tri(problem.degree + 2)
    x, y, weights = (array[start:] for array in problem.data)
    *_, peak = add_gram(problem.points, start, problem.count, basis, gram)
    assert_close(gram, np.tril(reference.add_gram(x, y, weights, basis) + 1), 1e-14)
    assert peak == abs(y).max()


@few
@given(problems())
def test_start_series(problem):
    basis, system, solution, _, _ = problem.started()
    coef, covariance = reference.start_series(*problem.data, basis)
    assert_close(newton_coef(solution), coef, 1e-12)
    root = system[ROOT, :-1, :-1]
    spread = np.sqrt(covariance.diagonal().astype(float))
    assert_close(
        root.T @ root / np.outer(spread, spread), covariance / np.outer(spread, spread), 1e-12
    )


@few
@given(problems(), st.integers(1, 3))
def test_project_and_correct_series(problem, cut):
    basis, system, solution, condition, peak = problem.started()
    before = newton_coef(solution)
    sums = np.empty((2, (problem.degree + 2) * PAIR))
    project(problem.points, 0, 0, cut, basis, solution, sums[0])
    project(problem.points, 0, cut, problem.count, basis, solution, sums[1])
    totals = exact(sums).reshape(2, -1, PAIR).sum(axis=(0, 2))[:-1]
    assert_close(totals, reference.project(*problem.data, basis, before), 1e-28)

    correct_series(basis, system, condition, 0.0, peak, sums.ravel(), solution)
    expected = reference.correct_series(*problem.data, basis, before)
    assert_close(newton_coef(solution, LANES - 1), expected, 1e-26)


@few
@given(problems(), st.integers(1, 2))
def test_moments(problem, cut):
    x, y, weights = problem.data
    basis, _, solution, _, _ = problem.started()
    centre, scale = x.mean(), 2.0 ** -np.ceil(np.log2(np.ptp(x)))
    parts = np.zeros((2, 3 * (problem.degree + 1) * PAIR))
    sum_moments(problem.points, 0, cut, centre, scale, parts[0])
    found = sum_moments(problem.points, cut, len(x), centre, scale, parts[1])
    assert found == (x[cut:].min(), x[cut:].max(), abs(y[cut:]).max(), float(weights[cut:].max()))
    expected = reference.sum_moments(x, y, weights, centre, scale, problem.degree)
    assert_close(exact(parts).reshape(2, -1, PAIR).sum(axis=(0, 2)), expected, MOMENT_ROUNDING)

    sums = np.empty((problem.degree + 2, 2, LANES))
    scaled = basis * [[scale], [1 / scale], [1]]
    project_moments(scaled, centre * scale, parts.ravel(), solution, sums.ravel())
    expected = reference.project_moments(x, y, weights, basis, newton_coef(solution))
    assert_close(exact(sums[:-1, :, 0]).sum(axis=1), expected, 1e-24)


@few
@given(problems(), st.sampled_from([0.0, 2.0**60]))
def test_fit_series(problem, origin):
    x, y, weights = problem.data
    basis, system, solution = problem.blanks()
    _, *domain = fit_series(problem.points, origin, basis, system, solution)
    expected = reference.fit_series(exact(x) + int(origin), y, weights, problem.degree)
    assert_allclose(solution[-len(expected) - 1 : -1, 0], expected.astype(float), rtol=1e-15)
    assert domain == [x.min(), x.max()]


@settings(max_examples=8)
@given(problems())
def test_fit_columns(problem):
    (x, y, w, power), weights = problem.points, problem.data[2]
    basis, system, solution, condition, _ = problem.started()
    table = np.sin(np.outer(y, np.arange(11)))
    solutions, failed = np.empty((2, *solution.shape)), np.empty((2, LANES))
    points = x, read_only(table.ravel()), w, power
    fit_columns(points, 11, basis, system, condition, 0.0, solutions, failed)
    expected = reference.fit_columns(x, table, weights, problem.degree)
    found = np.hstack(solutions)[-len(expected) - 1 : -1, :11]
    assert_allclose(found, expected.astype(float), rtol=1e-15)
    assert not failed.ravel()[:11].any()


@few
@given(problems())
def test_evaluate(problem):
    basis, _, solution, _, _ = problem.started()
    solutions = np.stack([solution * np.arange(LANES), -solution])
    x, out = problem.points[0], np.empty((2, problem.count))
    evaluate(basis, solutions, LANES - 1, x, out)
    for row, coef in enumerate([newton_coef(solutions[0], -1), newton_coef(solutions[1])]):
        assert_allclose(out[row], reference.evaluate(basis, coef, x).astype(float), rtol=3e-16)


@few
@given(problems(), st.sampled_from([0, -2020]))
def test_vandermonde_triangle(problem, origin):
    (x, _, weights), (basis, system, *_) = problem.data, problem.started()
    triangle = np.zeros((problem.degree + 1,) * 2)
    vandermonde_triangle(basis, system[INVERSE], float(origin), triangle)
    expected = reference.vandermonde_triangle(exact(x) + origin, weights, problem.degree)
    assert_allclose(triangle @ triangle.T, expected, atol=1e-12)


def solved_degrees(problem):
    basis, system = problem.started()[:2]
    degrees = np.unique([problem.degree // 2, problem.degree])
    inverse, coef = np.empty((basis.shape[1],) * 2), np.empty((len(degrees), basis.shape[1]))
    solve_degrees(basis, system[GRAM], system[GRAM], degrees, inverse, coef)
    return basis, degrees, inverse, coef


@few
@given(problems(powers=(0, 1)))
def test_solve_degrees_and_mean_squares(problem):
    basis, degrees, _, coef = solved_degrees(problem)
    fits = reference.solve_degrees(*problem.data, basis, degrees)
    for found, expected in zip(coef, fits, strict=True):
        assert_close(found[: len(expected)], expected, 1e-12)

    out = np.empty(len(degrees))
    mean_squares(problem.points, 1, problem.count, basis, degrees, coef, out)
    rows = slice(None), slice(1, None)
    assert_allclose(out, [reference.mean_squares(*problem.data, d, *rows) for d in degrees], 1e-11)


@settings(max_examples=10)
@given(problems(powers=(0, 1)))
def test_leave_one_out(problem):
    shared = solved_degrees(problem)
    out = np.empty((len(shared[1]), problem.count))
    leave_one_out(problem.points, 0, problem.count, *shared, out)
    expected = np.array([reference.leave_one_out(*problem.data, d) for d in shared[1]])
    given_up = np.isnan(out)
    assert given_up.sum(axis=1).max() <= problem.degree + 1
    assert_allclose(out[~given_up], expected[~given_up], rtol=1e-9)


@few
@given(problems(powers=(0, 1), ties=True) | problems(powers=(0, 1)))
def test_learning_errors(problem):
    *arrays, power = problem.points
    both_ways = (*(read_only(np.r_[array, array[::-1]]) for array in arrays), power)
    sizes = np.arange(problem.degree + 1, problem.count, 4)
    out = np.empty((2, len(sizes), 2))
    room = *problem.blanks()[:2], np.empty(2 * problem.count)
    learning_errors(both_ways, problem.count, sizes, *room, out)
    for found, step in zip(out, (1, -1), strict=True):
        data = (array[::step] for array in problem.data)
        assert_allclose(found, reference.learning_errors(*data, problem.degree, sizes), 1e-8, 1e-18)
