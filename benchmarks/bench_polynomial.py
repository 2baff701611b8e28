"""`fastmemo.polynomial`, `fastmemo.polyfit`, `fastmemo.selection` and the regressor."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

import fastmemo
from benchmarks.harness import FASTEST, SEED, Case, Contender, Table, close, ours
from fastmemo import polynomial, selection

POST_DATA = Path(__file__).parent.parent / "docs" / "data" / "noisy_sine.csv"
DEGREES = range(1, 11)


def sine(count, columns=(), change=lambda x, y: (x, y)):
    """Return the ``inputs`` of a case: a noisy sine, in some form."""

    def inputs(tiny):
        rng = np.random.default_rng(0)
        x = rng.random(min(count, 101) if tiny else count)
        noise = rng.normal(0, 0.1, (*(min(n, 9) if tiny else n for n in columns), len(x)))
        return change(x, np.ascontiguousarray((np.sin(6 * x) + noise).T))

    return inputs


def peer(name, function, read=lambda result: result, **options):
    return Contender(name, lambda *inputs: partial(function, *inputs), read, **options)


def scikit_learn(degree):
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    return make_pipeline(
        PolynomialFeatures(degree, include_bias=False, order="F"),
        LinearRegression(tol=0, copy_X=False),
    )


def fit_case(label, inputs, degree, *, table=False, rtol=1e-7, atol=None, **options):
    """Coefficients, lowest power first. A third input is the weights."""

    def roots(weights):
        return None if weights is None else np.sqrt(weights)

    def prepare_pipeline(x, y, weights=None):
        model, features = scikit_learn(degree), np.asarray(x)[:, None]
        return partial(model.fit, features, y, linearregression__sample_weight=weights)

    def numpy_peer(name, function, read):
        return Contender(
            name, lambda x, y, w=None: partial(function, x, y, degree, w=roots(w)), read
        )

    peers = [
        numpy_peer("numpy.polyfit", np.polyfit, lambda coef: coef[::-1]),
        numpy_peer("numpy.polynomial", np.polynomial.polynomial.polyfit, lambda coef: coef)
        if table
        else numpy_peer("numpy.polynomial", Polynomial.fit, lambda series: series.convert().coef),
        Contender(
            "scikit-learn",
            prepare_pipeline,
            lambda model: np.concatenate([[model[-1].intercept_], model[-1].coef_.T]),
            module="sklearn",
        ),
    ]
    if table:
        peers.append(peer(RESIDUALS, partial(by_product_with_rmse, degree=degree), lambda r: r[0]))
    mine = ours(
        lambda x, y, w=None: polynomial.fit(x, y, degree, sample_weight=w), lambda fit: fit.coef
    )
    return Case("polynomial.fit", label, inputs, mine, peers, close(rtol, atol or rtol), **options)


def polyfit_case(label, inputs, degree, *, quick=False, **options):
    mine = ours(partial(fastmemo.polyfit, deg=degree, **options))
    theirs = peer("numpy.polyfit", partial(np.polyfit, deg=degree, **options))
    return Case("polyfit", label, inputs, mine, [theirs], close(1e-7, 1e-9), quick=quick)


def values_case(label, inputs, degree):
    """For x on which only `Polynomial.fit` is right: the fit, and then its values."""
    mine = ours(lambda x, y: polynomial.fit(x, y, degree)(x))

    def prepare(x, y):
        numbers = x.astype(float)
        return lambda: Polynomial.fit(numbers, y, degree)(numbers)

    theirs = Contender("numpy.polynomial", prepare)
    return Case("polynomial.fit", f"{label}, evaluated", inputs, mine, [theirs], close(0, 1e-6))


def evaluation_case(label, inputs):
    mine = Contender("fastmemo", lambda x, y: partial(polynomial.fit(x, y, 6), x))
    peers = [
        Contender("numpy.polyfit", lambda x, y: partial(np.polyval, np.polyfit(x, y, 6), x)),
        Contender("numpy.polynomial", lambda x, y: partial(Polynomial.fit(x, y, 6), x)),
    ]
    return Case("Fit.__call__", label, inputs, mine, peers, close(0, 1e-10))


def rmse(coef, x, y):
    residuals = y - np.polyval(coef, x)
    return np.sqrt(residuals @ residuals / len(x))


def looped_folds(x, y, folds=10):
    """The errors of the first of fastmemo's ten folds."""
    rng, labels = np.random.default_rng(0), np.empty(len(x), int)
    if len(x) > 2**16:
        labels = rng.integers(10, size=len(x), dtype=np.uint8)
    else:
        labels[rng.permutation(len(x))] = (10 * np.arange(1, len(x) + 1) - 1) // len(x)
    errors = np.empty((len(DEGREES), folds))
    for fold in range(folds):
        train, test = labels != fold, labels == fold
        x_train, y_train, x_test, y_test = x[train], y[train], x[test], y[test]
        errors[:, fold] = [rmse(np.polyfit(x_train, y_train, d), x_test, y_test) for d in DEGREES]
    return errors


def first_columns_agree(mine, theirs):
    close(1e-5)(mine[:, : theirs.shape[1]], theirs)


def folds_case(label, inputs, *, folds=10, quick=False):
    mine = ours(partial(polynomial.cross_validate, degrees=DEGREES), lambda found: found.rmse)
    loop = peer("numpy.polyfit", partial(looped_folds, folds=folds), share=folds / 10)
    name = "polynomial.cross_validate"
    return Case(name, label, inputs, mine, [loop], first_columns_agree, quick=quick)


def hat_matrix_errors(x, y):
    """Leave-one-out errors without a loop, from one QR factorisation."""
    q = np.linalg.qr(np.polynomial.chebyshev.chebvander(2 * x - 1, DEGREES[-1]))[0].T.copy()
    residuals = y - np.cumsum(q * (q @ y)[:, None], axis=0)
    return abs(residuals / (1 - np.cumsum(q * q, axis=0)))[1:]


def looped_selection(x, y):
    """The errors of ten folds, and the degree by the criterion for independent noise."""
    looped_folds(x, y)
    fits = [np.polyfit(x, y, degree) for degree in DEGREES]
    criteria = [2 * len(x) * np.log(rmse(c, x, y)) + len(c) * np.log(len(x)) for c in fits]
    return fits[np.argmin(criteria)][::-1]


def selection_case(label, inputs, **options):
    mine = ours(partial(polynomial.select_degree, degrees=DEGREES), lambda found: found.fit.coef)
    loop = peer("numpy.polyfit", looped_selection)
    return Case("polynomial.select_degree", label, inputs, mine, [loop], close(1e-5), **options)


def looped_curve(x, y, degree, sizes, repeats):
    rng = np.random.default_rng(0)
    errors = np.empty((2, len(sizes), repeats))
    for repeat in range(repeats):
        rows = rng.permutation(len(x))
        xs, ys = x[rows], y[rows]
        for step, size in enumerate(sizes):
            coef = np.polyfit(xs[:size], ys[:size], degree)
            squares = (ys - np.polyval(coef, xs)) ** 2
            errors[:, step, repeat] = squares[:size].sum() / size, squares[size:].mean()
    return np.sqrt(errors[1])


def curve_case(label, inputs, degree, repeats, *, share, quick=False):
    def sizes(x):
        return np.arange(5, 95, 3) * len(x) // 100

    mine = ours(
        lambda x, y: polynomial.learning_curve(x, y, degree, train_sizes=sizes(x), repeats=repeats),
        lambda curve: curve.test_errors,
    )
    loop = peer(
        "numpy.polyfit",
        lambda x, y: looped_curve(x, y, degree, sizes(x), round(repeats * share)),
        share=share,
    )
    name = "polynomial.learning_curve"
    return Case(name, label, inputs, mine, [loop], first_columns_agree, quick=quick)


def regressor_case(label, inputs, *, quick=False):
    def preparing(new_model):
        def prepare(x, y):
            model, features = new_model(6), x[:, None]
            return lambda: model.fit(features, y).predict(features)

        return prepare

    mine = Contender("fastmemo", preparing(lambda d: fastmemo.estimators.PolynomialRegressor(d)))
    theirs = Contender("scikit-learn", preparing(scikit_learn), module="sklearn")
    return Case("PolynomialRegressor", label, inputs, mine, [theirs], close(0, 1e-8), quick=quick)


def prepare_paired_test(simple, complex_):
    from scipy.stats import ttest_rel

    return lambda: tuple(ttest_rel(complex_, simple).confidence_interval())


def prepare_learning_tests(sizes, errors):
    from scipy.stats import ttest_1samp

    def loses(end, others):
        gains = (end - others) / (end + others)
        found = ttest_1samp(np.vstack([gains.mean(axis=0), gains]), 0, 1, alternative="greater")
        shown = found.pvalue[0] < 0.04 or found.pvalue[1:].min() < 0.01 / len(others)
        return shown and end.mean() > 1.05 * others.mean(axis=1).min()

    return lambda: (loses(errors[0], errors[1:]), loses(errors[-1], errors[:-1]))


def falling_errors(tiny):
    sizes = np.arange(5, 95, 3)
    return sizes, np.random.default_rng(0).lognormal(5 / sizes[:, None], 0.2, (len(sizes), 100))


def as_pandas(x, y):
    import pandas as pd

    return pd.Series(x), pd.Series(y) if y.ndim == 1 else pd.DataFrame(y)


def pixels(count, width, holes=0.0):
    """Return the ``inputs`` of a case: a table of noisy lines, with a share of NaNs."""

    def inputs(tiny):
        rng, x = np.random.default_rng(0), np.linspace(-1, 1, 20 if tiny else count)
        table = rng.random((len(x), 9 if tiny else width))
        table[table < holes] = np.nan
        table += x[:, None]
        return x, table

    return inputs


def by_product(x, table, degree, roots=1.0):
    return (np.linalg.pinv(np.vander(x, degree + 1, increasing=True).T * roots).T * roots) @ table


def by_product_with_rmse(x, table, weights=None, *, degree):
    x, table, weights = (a if a is None else np.asarray(a) for a in (x, table, weights))
    coef = by_product(x, table, degree, 1.0 if weights is None else np.sqrt(weights))
    residuals = np.vander(x, degree + 1, increasing=True) @ coef
    residuals -= table
    if weights is None:
        return coef, np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / len(x))
    return coef, np.sqrt(weights @ residuals**2 / weights.sum())


def by_masked_equations(x, table, degree):
    """Each column's normal equations from two matrix products, solved in one batch."""
    present, order = ~np.isnan(table), np.arange(degree + 1)
    powers = np.vander(x, 2 * degree + 1, increasing=True)
    grams = (present.T @ powers)[:, order[:, None] + order]
    right = np.where(present, table, 0).T @ powers[:, order]
    return np.linalg.solve(grams, right[..., None])[..., 0].T


def pixels_case(count, width, degree, holes=0.0):
    policy = "omit" if holes else "raise"
    mine = ours(partial(polynomial.fit, degree=degree, nan_policy=policy), lambda fit: fit.coef)
    peers = [
        peer(PRODUCT, partial(by_product, degree=degree)),
        peer(RESIDUALS, partial(by_product_with_rmse, degree=degree), lambda found: found[0]),
    ]
    if holes:
        peers = [peer(MASKED, partial(by_masked_equations, degree=degree))]
    label, inputs = f"degree {degree}, {count:,} x {width:,}", pixels(count, width, holes)
    label += f", {holes:.0%} NaN" if holes else ""
    return Case("polynomial.fit", label, inputs, mine, peers, close(1e-7, 1e-7))


def dated(x, y):
    """Days, and AR(1) noise."""
    steps = np.random.default_rng(1).normal(size=len(x))
    days = np.datetime64("1990-01-01") + np.arange(len(x))
    return days, np.convolve(steps, 0.6 ** np.arange(30))[: len(x)]


def prepare_autoregression(days, y):
    from statsmodels.regression.linear_model import GLSAR

    return lambda: GLSAR(y, np.vander(np.arange(len(y)), 2), rho=1).iterative_fit().bse[0]


def prepare_robust_error(x, y):
    from statsmodels.regression.linear_model import OLS

    return lambda: OLS(y, np.vander(x, 2)).fit(cov_type="HC3").bse[0]


def prepare_bands(x, y):
    from statsmodels.regression.linear_model import OLS

    return lambda: tuple(OLS(y, np.vander(x, 4)).fit().get_prediction().conf_int().T)


def deriv_case(count):
    mine = ours(lambda x, y: polynomial.fit(x, y, 3).deriv()(x))
    slope = peer("numpy.polynomial", lambda x, y: Polynomial.fit(x, y, 3).deriv()(x))
    label = f"fitted and evaluated, {count:,} points"
    return Case("Fit.deriv", label, sine(count), mine, [slope], close(1e-7, 1e-9))


def bands_agree(mine, theirs):
    """The same middle, and the same width unless the noise has been found to vary by chance."""
    close(1e-7, 1e-9)(np.mean(mine, axis=0), np.mean(theirs, axis=0))
    close(0.2)(np.median(np.ptp(mine, axis=0)), np.median(np.ptp(theirs, axis=0)))


def interval_case(count):
    inputs = sine(count, change=lambda x, y: (x, y - np.sin(6 * x)))
    mine = ours(lambda x, y: polynomial.fit(x, y, 3).interval(x))
    bands = Contender("statsmodels", prepare_bands, module="statsmodels")
    label = f"fitted and evaluated, {count:,} points"
    return Case("Fit.interval", label, inputs, mine, [bands], bands_agree)


def stderr_case(count, noise):
    change, prepare = {
        "correlated": (dated, prepare_autoregression),
        "varying": (lambda x, y: (x, (0.1 + x) * (y - np.sin(6 * x))), prepare_robust_error),
    }[noise]
    mine = ours(lambda x, y: polynomial.fit(x, y, 1).stderr[1])
    theirs = Contender("statsmodels", prepare, module="statsmodels")
    label, inputs = f"{noise} noise, {count:,} points", sine(count, change=change)
    return Case("Fit.stderr", label, inputs, mine, [theirs], close(0.5))  # Other estimators.


def one_out_case(count):
    mine = ours(lambda x, y: polynomial.cross_validate(x, y, DEGREES, cv=len(x)), lambda r: r.rmse)
    label, hat = f"leave-one-out, {count:,} points", peer("numpy.linalg.qr", hat_matrix_errors)
    return Case("polynomial.cross_validate", label, sine(count), mine, [hat], close(1e-6, 1e-10))


def random_fit(rng, table):
    """A fit of a drawn size, degree, type, layout and weights."""
    count, degree = int(10 ** rng.uniform(1.2, 5.8)), int(rng.integers(1, 7))
    columns = [int((4e6 / count) ** rng.uniform(0.3, 1))] if table else []
    dtype = rng.choice(["float64", "float32", "int32"])
    layout, weighted = rng.choice(["C", "F", "strided", "pandas"]), rng.random() < 0.3

    def change(x, y):
        y = np.asarray(1000 * y, dtype, "F" if layout == "F" else "C")
        y = y.repeat(2, axis=0)[::2] if layout == "strided" else y
        x, y = as_pandas(x, y) if layout == "pandas" else (x, y)
        return (x, y, 0.1 + x) if weighted else (x, y)

    shape = " x ".join(f"{length:,}" for length in (count, *columns))
    label = f"degree {degree}, {shape}, {dtype}, {layout}" + ", weights" * weighted
    # NumPy rounds weighted float32 data, so a coefficient near 0 agrees only on the scale of y.
    return fit_case(label, sine(count, columns, change), degree, table=table, rtol=1e-4, atol=0.1)


def random_cases():
    """Every feature, at sizes and in forms that are drawn from `SEED`."""
    rng = np.random.default_rng(SEED)

    def size(most):
        return int(10 ** rng.uniform(1.7, most))

    def points(most):
        count = size(most)
        return f"{count:,} points", sine(count)

    def degree():
        return int(rng.integers(1, 7))

    def drop_in(**options):
        (label, inputs), drawn = points(5.5), degree()
        label = ", ".join([f"degree {drawn}", label, *options])
        return polyfit_case(label, inputs, drawn, **options)

    rows = size(3.5)
    return [
        *(random_fit(rng, table) for table in [False] * 4 + [True] * 6),
        pixels_case(rows, int((4e6 / rows) ** rng.uniform(0.3, 1)), degree(), rng.uniform(0, 0.4)),
        drop_in(),
        drop_in(cov=True),
        drop_in(full=True),
        evaluation_case(*points(6)),
        deriv_case(size(5.5)),
        interval_case(size(5.5)),
        stderr_case(size(5), "correlated"),
        stderr_case(size(5), "varying"),
        folds_case(*points(4.5)),
        one_out_case(size(5)),
        selection_case(*points(4)),
        curve_case(*points(4), 1, 100, share=0.05),
        regressor_case(*points(5.5)),
    ]


PRODUCT, RESIDUALS, MASKED = "pinv(V) @ Y", "pinv(V) @ Y and rmse", "masked normal equations"
PIXELS = [
    (1000, 10**4, 1),
    (1000, 10**4, 3),
    (150, 10**5, 2),
    (20, 10**6, 1),
    (20, 10**6, 3),
    (20, 10**4, 2),
]

FIT_METHOD = (
    "numpy.polynomial is `Polynomial.fit`, or `numpy.polynomial.polynomial.polyfit` for a table. "
    "scikit-learn is `PolynomialFeatures` and `LinearRegression(tol=0)`. fastmemo's time includes "
    "the double-double arithmetic that makes its coefficients exact, which is most of it."
)

SHORTFALLS = (
    "For `stderr`, statsmodels does less. `GLSAR` takes one AR(1) coefficient from the residuals, "
    "where fastmemo searches a likelihood of two parameters in ten passes, which bound a long "
    "series. HC3 has no model of the noise, which prediction bands need, and fitting one costs "
    "about 0.1 ms however few the points. A table of about a thousand values is bound by five "
    "kernel calls, and one of short columns and a high degree by each column's exact solve."
)

UNTUNED = [
    fit_case("a line, 5 points", sine(5), 1),
    fit_case("a line, 1e6 points", sine(10**6), 1),
    fit_case("degree 3, 3,001 points", sine(3001), 3),
    fit_case("degree 3, 1e7 points", sine(10**7), 3),
    fit_case("weights", sine(200_003, change=lambda x, y: (x, y, 0.1 + x)), 4),
    fit_case("sorted x", sine(200_003, change=lambda x, y: (np.sort(x), y)), 4),
    fit_case("six distinct x", sine(200_003, change=lambda x, y: (np.round(5 * x), y)), 4),
    fit_case("strided", sine(400_003, change=lambda x, y: (x[::2], y[::2])), 4),
    fit_case("pandas, 1,000 points", sine(1000, change=as_pandas), 4),
    fit_case("integers", sine(200_003, change=lambda *a: tuple(np.int32(99 * np.array(a)))), 2),
    fit_case("float32", sine(200_003, change=lambda *a: tuple(np.float32(a))), 2, rtol=1e-3),
    fit_case("3 columns", sine(200_003, [3]), 3, table=True),
    fit_case("20 columns of 50 points", sine(50, [20]), 3, table=True),
    fit_case("2e5 columns of 12 points", sine(12, [200_000]), 1, table=True),
    fit_case(
        "Fortran-order table",
        sine(5001, [301], lambda x, y: (x, np.asfortranarray(y))),
        5,
        table=True,
    ),
    values_case("degree 30", sine(50_001), 30),
    values_case("log-normal x", sine(200_003, change=lambda x, y: (np.exp(3 * y * x), y)), 6),
    values_case(
        "dates", sine(200_003, change=lambda x, y: ((1.7e18 + 1e16 * x).astype("M8[ns]"), y)), 4
    ),
    evaluation_case("100 points", sine(100)),
    evaluation_case("1e6 points", sine(10**6)),
    polyfit_case("lists of 10", sine(10, change=lambda x, y: (x.tolist(), y.tolist())), 2),
    polyfit_case("cov, 100 points", sine(100), 3, cov=True),
    polyfit_case("full, 100 points", sine(100), 3, full=True),
    polyfit_case("full, 1e5 points", sine(10**5), 3, full=True),
    folds_case("100 points", sine(100)),
    one_out_case(10**5),
    *(case(count) for case in (deriv_case, interval_case) for count in (200, 50_000)),
    *(stderr_case(count, noise) for noise in ("correlated", "varying") for count in (200, 50_000)),
    curve_case("2e4 points, 100 repeats", sine(20_000), 4, 100, share=0.05),
    regressor_case("100 points", sine(100)),
    regressor_case("1e5 points", sine(10**5), quick=True),
    Case(
        "selection.compare",
        "100 splits",
        lambda tiny: tuple(falling_errors(tiny)[1][:2]),
        ours(partial(selection.compare, test_train_ratio=0), lambda found: (found.low, found.high)),
        [Contender("scipy.stats", prepare_paired_test, module="scipy")],
        quick=True,
    ),
    Case(
        "selection.assess_learning",
        "30 sizes, 100 splits",
        falling_errors,
        ours(
            partial(selection.assess_learning, test_train_ratio=0),
            lambda found: (found.learns, found.overtrains),
        ),
        [Contender("scipy.stats", prepare_learning_tests, module="scipy")],
        np.testing.assert_equal,
        quick=True,
    ),
]

TABLES = [
    Table(
        "Polynomial fit of a long series",
        [
            fit_case("degree 6, 1e6 points", sine(10**6), 6, quick=True),
        ],
        {FASTEST: 20},
        FIT_METHOD,
    ),
    Table(
        "Polynomial fit of a short series",
        [
            fit_case("degree 6, 100 points", sine(100), 6),
            polyfit_case("degree 6, 100 points", sine(100), 6, quick=True),
        ],
        {FASTEST: 3},
        "Python's overhead is most of every contender's time.",
    ),
    Table(
        "Polynomial fits of many columns",
        [pixels_case(*shape) for shape in PIXELS],
        {PRODUCT: 0.5, RESIDUALS: 2},
        "The first peer is one matrix product, about one read of the memory, and gives neither "
        "exact coefficients nor the rmse. On columns of 20 points, fastmemo is bound by each "
        "column's solve in double-double arithmetic, and by writing three times as many numbers.",
    ),
    Table(
        "Polynomial fits of many columns, with 10% NaN",
        [pixels_case(*shape, holes=0.1) for shape in PIXELS],
        {MASKED: 3},
        "The peer forms every column's normal equations with two matrix products, and solves them "
        "in one batch.",
    ),
    Table(
        "Choice of a polynomial's degree",
        [
            selection_case("100 points", sine(100)),
            selection_case("1,000 points", sine(1000), quick=True),
            selection_case("1e4 points", sine(10**4)),
        ],
        {"numpy.polyfit": 10},
        "The peer is a loop over folds and degrees. It takes the noise to be independent, where "
        "fastmemo also tries correlated noise.",
    ),
    Table(
        "Polynomial cross-validation",
        [folds_case("10 folds, degrees 1 to 10, 1e5 points", sine(10**5), folds=2, quick=True)],
        {"numpy.polyfit": 100},
        "The peer is a loop over folds and degrees. It does two of the folds, and is scaled up.",
    ),
    Table(
        "Polynomial learning curve",
        [
            curve_case(
                "the post's 30 sizes, 1,000 repeats",
                lambda tiny: tuple(np.loadtxt(POST_DATA, delimiter=",", skiprows=1).T),
                3,
                1000,
                share=0.05,
                quick=True,
            )
        ],
        {"numpy.polyfit": 30},
        "The peer is a loop over the same splits. It does 50 of the repeats, and is scaled up.",
    ),
    Table("Polynomial: random cases", random_cases(), method=f"{FIT_METHOD} {SHORTFALLS}"),
    Table(
        "Polynomial: untuned input",
        UNTUNED,
        method="Where a job takes many fits, numpy.polyfit stands for a loop over it. For "
        "leave-one-out the peer is the hat-matrix formula in NumPy, and for the verdicts it is "
        f"SciPy's t tests, which give no sweet spot. {SHORTFALLS}",
    ),
]
