"""``fastmemo compile``: the usual calls, made once on made-up data so that their code is cached.

Kernels are chosen by the type, the shape and the size of the input, so each of those is varied.
"""

import itertools
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmemo import get_num_threads, icg, metrics, polynomial, set_num_threads, special, timeseries
from fastmemo._arrays import Array, as_choice
from fastmemo._jit import kernel

_FLOATS = (np.float64, np.float32)
_LABELS = (np.int64, np.bool_)
_OF_SCORES = (
    metrics.roc_auc_score,
    metrics.roc_curve,
    metrics.average_precision_score,
    metrics.precision_recall_curve,
    metrics.best_threshold,
)


def fill_cache(modules: list[str]) -> None:
    """Compile for these modules, or for all, and say how long each took."""
    chosen = [as_choice(name, "a module", _CALLS) for name in modules] or _CALLS
    probe: Any = kernel(_nothing)
    if probe.stats.cache_path is None:
        raise OSError("no folder for the cache can be written; name one in NUMBA_CACHE_DIR")
    threads = get_num_threads()
    set_num_threads(max(threads, 2))  # An image may be built on one core, and run on many.
    try:
        for name in chosen:
            began = time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the data
                _CALLS[name](np.random.default_rng(0))
            print(f"{name:<11}{time.perf_counter() - began:5.1f} s", flush=True)
    finally:
        set_num_threads(threads)


def _nothing() -> None:
    """Numba finds a kernel's cache folder when it is decorated, so this need never be compiled."""


def _icg(rng: np.random.Generator) -> None:
    rules: list[dict[str, Any]] = [{}, {"walls": "periodic"}, {"update": "parallel"}]
    for rule, beta, observe in itertools.product(rules, (0.0, -8.0), ("width", "density")):
        icg.simulate(icg.Game(40, 10, beta=beta, **rule), 9, start="random", observe=observe)
    icg.equilibrium(icg.Game(40, 10, beta=1))
    for dtype in (np.int8, np.int64, np.bool_):
        icg.width(np.ones((2, 9), dtype))


def _special(rng: np.random.Generator) -> None:
    vectors = (4,), (1000,), (3_000_000,)
    shapes = *vectors, (32, 10), (1000, 10), (1000, 1000), (500, 2000), (3, 50_000), (4, 50, 60)
    for dtype, shape in itertools.product(_FLOATS, shapes):
        scores = rng.standard_normal(shape).astype(dtype)
        views = [scores, scores[..., ::2]] if scores.size < 20_000 else [scores]
        for view, axis in itertools.product(views, (None, *range(len(shape)))):
            special.softmax(view, axis)
            special.log_softmax(view, axis)
            special.logsumexp(view, axis)
        special.logsumexp(scores, -1, b=abs(scores))
        for top in (None, 2, shape[-1] // 3 + 1):
            special.rank_scores(_with_near_ties(scores), top=top)
    special.logsumexp([1.0, 2.0], b=[0.0, 0.0])
    for whole in (np.int32, np.int64):
        special.rank_scores(np.arange(4, dtype=whole))


def _metrics(rng: np.random.Generator) -> None:
    for labels, dtype, size in itertools.product(_LABELS, _FLOATS, (200, 200_000)):
        truth: Array = (rng.random(size) < 0.3).astype(labels)
        scores = _with_near_ties(rng.random(size).astype(dtype))
        for weights in (None, rng.random(size)):
            for predicted in _LABELS:
                metrics.pcc_score(truth, (scores > 0.5).astype(predicted), sample_weight=weights)
            metrics.confusion_matrix(*rng.integers(3, size=(2, size)), sample_weight=weights)
            for given in ([0.5], np.linspace(0, 1, 99)):
                metrics.confusion_sweep(truth, scores, thresholds=given, sample_weight=weights)
            for metric in _OF_SCORES:
                metric(truth, scores, sample_weight=weights)
        truth, scores, groups = truth[:200], scores[:200], np.arange(200) % 20
        metrics.by_segment(truth, scores, groups)
        for grouped in (None, groups):
            metrics.pcc_interval(truth, scores, groups=grouped)
            metrics.auc_interval(truth, scores, groups=grouped)
            metrics.compare_scores(truth, scores, -scores, groups=grouped)


def _polynomial(rng: np.random.Generator) -> None:
    for dtype, size in itertools.product(_FLOATS, (100, 100_000)):
        x, y = np.linspace(0, 1, size, dtype=dtype), rng.random((size, 20)).astype(dtype)
        for values in (y, y[:, 0].copy()):
            for weights in (None, 1 + x):
                polynomial.polyfit(x, values, 3, w=weights)
            polynomial.polyfit(x, values, 3, full=True)
            polynomial.fit(x, values, 3)(x)
        polynomial.fit(x, np.where(y < 0.1, np.nan, y), 3, nan_policy="omit")
        chosen = polynomial.select_degree(x, values, noise="correlated").fit
        _ = chosen.coef, chosen.stderr, chosen.interval(x[:9])
        for folds in (10, size):
            polynomial.cross_validate(x, values, 3, cv=folds)
        polynomial.learning_curve(x[:100], values[:100], 2)
    x = np.arange(500.0)
    polynomial.fit(x, np.where(x[:, None] < np.full(99, 6), 1, np.nan), 3, nan_policy="omit")


def _timeseries(rng: np.random.Generator) -> None:
    from sklearn.linear_model import Ridge

    t = np.arange(200.0)
    y = 5 * np.sin(t * np.pi / 6) + rng.standard_normal(200).cumsum()
    timeseries.rcv(y)
    timeseries.Structural().fit(t, y).predict(t, y, t + 0.5, return_std=True)
    process = timeseries.OrnsteinUhlenbeck.fit(t, y)
    process.log_likelihood(t, process.sample(t))
    process.log_likelihood(t, process.sample(t, columns=4).copy())
    for errors in (None, np.ones(200)):
        process.predict(t, y, t + 0.5, errors=errors, return_std=True)
    for imputer in ("linear", process):
        timeseries.rcv(y, imputer=imputer, model=process)
    models: list[Any] = [type(process), "seasonal_naive", timeseries.Lagged(Ridge(), 2)]
    for model in models:
        timeseries.rcv(y, model=model, missing_ratio=0, metric="mase")


def _with_near_ties(scores: Array) -> Array:
    """Make every other score differ in its last bit from the one before, as in any large sample."""
    tied = scores.copy()
    tied[..., 1::2] = np.nextafter(scores[..., :-1:2], np.inf)
    return tied


_CALLS: dict[str, Callable[[np.random.Generator], None]] = {
    "icg": _icg,
    "special": _special,
    "metrics": _metrics,
    "polynomial": _polynomial,
    "timeseries": _timeseries,
}
