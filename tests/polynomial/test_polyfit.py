import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo import polyfit

RNG = np.random.default_rng(0)
X, W, TABLE = RNG.normal(1, 1, 30), RNG.uniform(0.5, 2, 30), RNG.normal(size=(30, 9))
Y = TABLE[:, 0]
FORMS = [{}, {"full": True}, {"cov": True}, {"cov": "unscaled"}, {"full": True, "rcond": 1e-9}]


def assert_same(*arguments, **options):
    found, expected = polyfit(*arguments, **options), np.polyfit(*arguments, **options)
    assert type(found) is type(expected)
    pairs = zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]
    for mine, theirs in pairs:
        assert type(mine) is type(theirs)
        assert_allclose(mine, theirs, rtol=1e-9, strict=True)


def test_the_signature_is_numpys():
    ours, theirs = (inspect.signature(f).parameters.values() for f in (polyfit, np.polyfit))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("options", FORMS, ids=str)
@pytest.mark.parametrize("y", [Y, TABLE[:, :1], TABLE[:, :2], TABLE], ids=lambda y: str(y.shape))
def test_every_form_of_result_is_numpys(y, options, monkeypatch):
    weights = [None, W, -W, W * 1e40, np.where(W > 1, W, 0)]
    for w in weights:
        for degree in (0, 3):
            assert_same(X, y, degree, w=w, **options)
    monkeypatch.delattr(np, "polyfit")  # None of them was NumPy's own work.
    for w in weights:
        polyfit(X, y, 3, w=w, **options)


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_other_types(options):
    assert_same(list(range(8)), (3, 1, 4, 1, 5, 9, 2, 6), 2.0, **options)
    assert_same(np.arange(30, dtype=np.float32), Y.astype(np.float32), 2, **options)
    assert_same(X, Y + 1j * W, 2, **options)


def test_as_many_points_as_coefficients():
    assert_same(X[:3], Y[:3], 2, full=True)
    assert_same(X[:3], Y[:3], 2, cov="unscaled")


def test_w_multiplies_the_residuals():
    assert polyfit([0, 1, 2, 3], [0, 2, 1, 5], 1, w=[1, 1, 1, 4])[0] == 403 / 230


def test_a_well_posed_fit_is_never_cut_unless_asked():
    x = 2.0**24 + np.arange(7)
    y = (x - x[3]) ** 2
    coef, _, rank, _, _ = polyfit(x, y, 2, full=True)
    assert_array_equal([*coef, rank], [1, -2 * x[3], x[3] ** 2, 3])
    assert_same(X, Y, 5, rcond=0.05, full=True)


@pytest.mark.parametrize("options", FORMS[:3], ids=str)
@pytest.mark.parametrize("columns", [(), (5,)])
def test_coefficients_that_cancel_give_way_to_numpys(columns, options):
    x, y = 1.7e9 + 60 * np.arange(60), np.sin(np.linspace(0, 5, 60))
    with pytest.warns(np.exceptions.RankWarning, match="polynomial.fit") as caught:
        found = polyfit(x, np.multiply.outer(y, np.ones(columns)), 3, **options)
    assert [warning.filename for warning in caught] == [__file__]
    coef = np.reshape(found[0] if options else found, (4, -1))[:, 0]
    assert np.std(np.polyval(coef, x) - y) < 0.25


def test_our_own_errors_do_not_become_calls_of_numpy(monkeypatch):
    def broken(*arguments):
        raise ValueError("a bug")

    monkeypatch.setattr("fastmemo.polynomial._polyfit.solve_series", broken)
    with pytest.raises(ValueError, match="a bug"):
        polyfit(X, Y, 1)


def test_magnitudes_past_our_range_are_numpys():
    assert_same(X, Y * 1e200, 2)
    assert_same(X, TABLE * 1e-200, 2)
    assert_same(X, Y, 2, w=W * 1e-60)


def test_too_few_distinct_x_warn_as_in_numpy():
    with pytest.warns(np.exceptions.RankWarning):
        assert_same([1, 1, 2], [1, 2, 3], 2)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("width", [2, 9])
def test_a_fault_spoils_only_its_own_column(width, fault):
    table = TABLE[:, :width].copy()
    table[3, 0] = fault
    coef, squares, *_ = polyfit(X, table, 2, full=True)
    assert np.isnan([*coef[:, 0], squares[0]]).all()
    assert_array_equal(coef[:, 1:], polyfit(X, TABLE[:, :width], 2)[:, 1:])


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((X, Y, -1), {}),
        ((TABLE, Y, 1), {}),
        (([], [], 1), {}),
        ((X, Y[1:], 1), {}),
        ((X, TABLE[..., None], 1), {}),
        ((X, Y, 1), {"w": W[1:]}),
        ((X[:2], Y[:2], 1), {"cov": True}),
    ],
)
def test_errors_are_numpys(arguments, options):
    with pytest.raises((TypeError, ValueError)) as expected:
        np.polyfit(*arguments, **options)
    with pytest.raises(expected.type, match=str(expected.value)):
        polyfit(*arguments, **options)


@pytest.mark.parametrize("x", [[1, np.nan, 2], [1, np.inf, 2], [1e-200] * 3, [0, 0, 0]])
def test_what_lapack_could_hang_on_is_refused(x):
    with pytest.raises(np.linalg.LinAlgError, match="x and w must be finite"):
        polyfit(x, [1, 2, 3], 2)


def test_a_mask_is_not_ignored():
    with pytest.raises(ValueError, match="y has masked entries"):
        polyfit(X, np.ma.masked_greater(Y, 1), 1)
