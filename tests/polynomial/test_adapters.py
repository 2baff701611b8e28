"""The regressor and the plots."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fastmemo import plot, polynomial, selection
from fastmemo.estimators import PolynomialRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (80, 1))
Y = X[:, 0] ** 3 - X[:, 0] + RNG.normal(0, 0.2, 80)


@pytest.mark.parametrize("y", [Y, Y[:, None], np.c_[Y, Y**2]])
def test_a_fixed_degree_is_scikit_learns_regression(y):
    weights, features = abs(Y), PolynomialFeatures(3, include_bias=False).fit_transform(X)
    found = PolynomialRegressor(3).fit(X, y, weights)
    expected = LinearRegression().fit(features, y, weights)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-9, strict=True)
    assert_allclose(found.intercept_, expected.intercept_, rtol=1e-9, strict=True)
    assert_allclose(found.predict(X), expected.predict(features), rtol=1e-9, strict=True)


def test_pipelines_searches_and_pickles():
    pipeline = make_pipeline(StandardScaler(), PolynomialRegressor())
    assert pickle.loads(pickle.dumps(clone(pipeline).fit(X, Y)))[-1].degree_ == 3
    search = GridSearchCV(PolynomialRegressor(), {"degree": [1, 2, 3]}).fit(X, Y)
    assert search.best_params_ == {"degree": 3}
    scores = cross_val_score(PolynomialRegressor(2), X, Y, scoring="neg_root_mean_squared_error")
    assert_allclose(-scores, polynomial.cross_validate(X, Y, 2, cv=KFold()).rmse[0])


def test_auto_copes_with_few_samples_and_a_column_of_targets():
    x = np.arange(6)
    assert_allclose(
        PolynomialRegressor().fit(x, 2 * x[:, None]).predict([10]), [[20]], strict=False
    )


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_frame_of_dates(zone):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30, tz=zone)})
    model = PolynomialRegressor().fit(frame, np.arange(30) ** 2)
    assert (model.n_features_in_, list(model.feature_names_in_)) == (1, ["day"])
    assert_allclose(model.predict(frame + pd.Timedelta(days=30)), np.arange(30, 60) ** 2)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.rename(columns={"day": "night"}))


def test_the_regressor_names_faults():
    with pytest.raises(NotFittedError):
        PolynomialRegressor().predict(X)
    with pytest.raises(ValueError, match="2 features"):
        PolynomialRegressor().fit(np.c_[X, X], Y)
    with pytest.raises(ValueError, match="'auto'"):
        PolynomialRegressor("best").fit(X, Y)
    with pytest.raises(ValueError, match="finite"):
        PolynomialRegressor(1).fit(X, Y).predict([[np.nan]])


def lines(ax):
    ax.figure.canvas.draw()
    return {line.get_label(): line for line in ax.lines}


@pytest.mark.parametrize(
    "x", [X[:, 0], *(pd.date_range("2024-01-01", periods=80, tz=zone) for zone in (None, "CET"))]
)
def test_the_plot_of_a_fit(x):
    x, y = pd.Series(x, name=r"from $1 to $\oops"), pd.Series(Y)
    fit = polynomial.fit(x, y, 3)
    ax = plot.polynomial_fit(fit, x, y)
    grid, values = lines(ax)["degree 3"].get_data()
    assert (grid[0], grid[-1]) == (x.min(), x.max())
    assert_array_equal(values, fit(grid))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (x.name, "y")
    for band, kind in zip(ax.collections, ["confidence", "prediction"], strict=True):
        assert band.get_paths()[0].vertices[:, 1].max() == fit.interval(grid, kind=kind)[1].max()
    assert plot.polynomial_fit(fit.deriv(), ax=ax) is ax


def test_the_plots_of_a_selection():
    chosen = polynomial.select_degree(X, Y)
    assert "degree 3" in lines(plot.polynomial_fit(chosen))
    drawn = lines(plot.degree_errors(chosen))
    assert_array_equal(drawn["mean"].get_ydata(), chosen.cross_validation.mean_rmse)
    assert list(drawn["selected"].get_xdata()) == [3]
    assert list(drawn["overfits by Hawkins"].get_xdata()) == chosen.overfit_hawkins
    assert list(lines(plot.degree_errors(chosen.cross_validation))) == ["mean"]


def test_the_plot_of_a_learning_curve():
    curve = polynomial.learning_curve(X, Y, 3)
    drawn = lines(plot.learning_curve(curve))
    assert_array_equal(drawn["training"].get_ydata(), curve.train_rmse[1:])
    assert drawn["sweet spot"].get_xdata()[0] == curve.sweet_spot


def test_the_plot_of_any_models_curve():
    curve = selection.assess_learning([9, 3], [[0.9, 0.8], [0.5, 0.4]], greater_is_better=True)
    ax = plot.learning_curve(curve)
    assert_allclose(ax.lines[0].get_xydata(), [[3, 0.45], [9, 0.85]])
    assert ax.get_ylabel() == "score"
