"""What a user of celerite2, statsmodels, statsforecast, scikit-learn or NumPy would write."""

import warnings
from functools import cache

import numpy as np

from fastmemo.timeseries import OrnsteinUhlenbeck

PROCESS = OrnsteinUhlenbeck(mean=3.0, variance=2.0, length_scale=30.0, noise_variance=0.2)


def celerite_process(process, t, variances=0.0):
    import celerite2

    term = celerite2.terms.RealTerm(a=process.variance, c=1 / process.length_scale)
    gp = celerite2.GaussianProcess(term, mean=process.mean)
    gp.compute(t, diag=process.noise_variance + variances, check_sorted=False, quiet=True)
    return gp


def celerite_likelihood(t, y, variances=0.0, process=PROCESS):
    return celerite_process(process, t, variances).log_likelihood(y)


def celerite_predict(t, y, t_new, variances=0.0):
    return celerite_process(PROCESS, t, variances).predict(y, t_new)


def celerite_predict_std(t, y, t_new, variances=0.0):
    mean, variance = celerite_process(PROCESS, t, variances).predict(y, t_new, return_var=True)
    return mean, np.sqrt(variance)


@cache
def blas_threads():
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def celerite_fit(t, y, variances=0.0):
    from scipy.optimize import minimize

    def process(x):
        return OrnsteinUhlenbeck(x[0], *np.exp(x[1:]))

    def loss(x):
        return -celerite_likelihood(t, y, variances, process(x))

    # A start from the moments, and bounds that keep the search from overflowing.
    start = [y.mean(), *np.log([y.var(), 10 * (t[-1] - t[0]) / len(t), np.diff(y).var() / 4])]
    bounds = [(None, None)] + [(x - 20, x + 20) for x in start[1:]]
    # Waking BLAS's threads for the optimiser's tiny matrices can make it several times slower.
    with blas_threads().limit(limits=1):
        return process(minimize(loss, start, method="L-BFGS-B", bounds=bounds).x)


def celerite_fit_predict(t, y, t_new):
    return celerite_process(celerite_fit(t, y), t).predict(y, t_new)


def sklearn_predict(t, y, t_new):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = PROCESS.variance * kernels.Matern(PROCESS.length_scale, nu=0.5)
    gp = GaussianProcessRegressor(kernel, alpha=PROCESS.noise_variance, optimizer=None)
    return gp.fit(t[:, None], y - PROCESS.mean).predict(t_new[:, None]) + PROCESS.mean


def numpy_interpolate(t, y, t_new):
    return np.interp(t_new, t, y)


def ridge_forecast(t, y, t_new, lags=12, inputs=None):
    """Step forward by the ridge's weights. ``inputs`` has the known rows, and then the new."""
    from sklearn.linear_model import Ridge

    features = np.lib.stride_tricks.sliding_window_view(y, lags)[:-1]
    features = features if inputs is None else np.hstack([features, inputs[lags : len(y)]])
    ridge = Ridge().fit(features, y[lags:])
    values, weights = np.r_[y[-lags:], np.full(len(t_new), ridge.intercept_)], ridge.coef_[:lags]
    if inputs is not None:
        values[lags:] += inputs[len(y) :] @ ridge.coef_[lags:]
    for step in range(len(t_new)):
        values[lags + step] += values[step : lags + step] @ weights
    return values[lags:]


def cross_validate(imputer, model, t, y, start, folds):
    """Return each fold's reconstruction and prediction errors."""
    absent = np.isnan(y[:start])
    errors = []
    for rows in folds:
        holes = absent.copy()
        holes[rows] = True
        known, filled = ~holes, y[:start].copy()
        filled[holes] = imputer(t[:start][known], filled[known], t[:start][holes])
        misses = filled[rows] - y[rows], model(t[:start], filled, t[start:]) - y[start:]
        errors.append([np.sqrt(np.nanmean(miss**2)) for miss in misses])
    return np.array(errors)


def cleaned(function):
    """Give a peer what it needs: sorted float64 times, and one column at a time without NaN."""

    def call(t, y, *t_new):
        t, y = np.asarray(t, dtype=float), np.asarray(y, dtype=float)
        if (t[1:] < t[:-1]).any():
            order = t.argsort()
            t, y = t[order], y[order]
        found = []
        for column in y.reshape(len(y), -1).T:
            known = ~np.isnan(column)
            found.append(
                function(*((t, column) if known.all() else (t[known], column[known])), *t_new)
            )
        return found[0] if y.ndim == 1 else np.transpose(found) if t_new else sum(found)

    return call


def structural_model(period, y, inputs=None):
    """Return a local linear trend with a changing season."""
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    season = {"seasonal": period}
    if period != int(period):
        season = {"freq_seasonal": [{"period": period, "harmonics": 6}]}
    return UnobservedComponents(y, "local linear trend", exog=inputs, **season)


def fitted_quietly(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(disp=False, cov_type="none")


def unobserved_components(period, t_known, y_known, t_wanted, inputs=None):
    """Fit a `structural_model` to rows of a series, and estimate others."""
    y = np.full(int(max(t_known[-1], t_wanted[-1])) + 1, np.nan)
    y[t_known.astype(int)] = y_known
    scale = y_known.std()  # Its starting variance and its optimiser both assume units near one.
    model = structural_model(period, y / scale, None if inputs is None else inputs[: len(y)])
    return (
        scale * fitted_quietly(model).smoother_results.smoothed_forecasts[0, t_wanted.astype(int)]
    )


def numpy_backtest(table, size, origins, period, scaled):
    """Return the errors of repeating the last period, and of the naive rule, at each origin.

    They are rmse, or mase if ``scaled``. The errors at each step ahead come last.
    """
    codes, _ = table["unique_id"].factorize(sort=True)
    days, y = table["ds"].to_numpy(), table["y"].to_numpy()
    if ((codes[1:] < codes[:-1]) | ((codes[1:] == codes[:-1]) & (days[1:] < days[:-1]))).any():
        y = y[np.lexsort((days, codes))]
    counts, steps = np.bincount(codes), np.arange(size)
    firsts = (counts.cumsum() - counts)[:, None, None]
    starts = firsts + counts[:, None, None] - size * np.arange(1, origins + 1)[:, None]
    misses = y[starts + steps] - [y[starts - back + steps % back] for back in (period, 1)]
    if not scaled:
        return *np.mean(misses**2, axis=3) ** 0.5, np.mean(misses[0] ** 2, axis=1) ** 0.5
    changes = np.r_[0, np.abs(y[period:] - y[:-period]).cumsum()]
    losses = (
        np.abs(misses) * (starts - period - firsts) / (changes[starts - period] - changes[firsts])
    )
    return *losses.mean(axis=3), losses[0].mean(axis=1)


def statsforecast_backtest(forecaster, table, size, origins):
    """Return the rmse of each series at each origin, latest first."""
    found = forecaster.cross_validation(size, table, n_windows=origins, step_size=size)
    misses = (found.iloc[:, -1] - found["y"]).to_numpy().reshape(-1, origins, size)
    return np.sqrt(np.mean(misses**2, axis=2))[:, ::-1]
