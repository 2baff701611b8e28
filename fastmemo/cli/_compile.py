"""``fastmemo compile``: the usual calls, made once on made-up data so that their code is cached.

Kernels are chosen by the type, the shape and the size of the input, so each of those is varied.
"""

import itertools
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmemo import icg, metrics, polynomial, special, timeseries
from fastmemo._arrays import Array, as_choice
from fastmemo._jit import kernel

_FLOATS = (np.float64, np.float32)


def fill_cache(modules: list[str]) -> None:
    """Compile for these modules, or for all, and say how long each took."""
    chosen = [as_choice(name, "a module", _CALLS) for name in modules] or _CALLS
    probe: Any = kernel(_nothing)
    if probe.stats.cache_path is None:
        raise OSError("no folder for the cache can be written; name one in NUMBA_CACHE_DIR")
    for name in chosen:
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the data
            _CALLS[name](np.random.default_rng(0))
        print(f"{name:<11}{time.perf_counter() - began:5.1f} s", flush=True)


def _nothing() -> None:
    """Numba finds a kernel's cache folder when it is decorated, so this need never be compiled."""


def _icg(rng: np.random.Generator) -> None:
    everything: list[Any] = [
        "energy",
        "lattice",
        "density",
        "positions",
        icg.Tagged(0),
        icg.Current(0),
    ]
    rules: list[dict[str, Any]] = [{}, {"walls": "periodic"}, {"bias": 0.5}]
    for rule, beta in itertools.product(rules, (0.0, 1.0, -8.0)):
        game = icg.Game(40, 10, beta=beta, **rule)
        icg.simulate(game, 1000, start="random", observe=everything)
        icg.first_passage(game, 20, max_steps=1000)
    icg.entropy_production(icg.Game(40, 10), [0, 1], 100)
    for dtype in (np.int8, np.int64, np.bool_):
        icg.width(np.ones((2, 9), dtype))


def _special(rng: np.random.Generator) -> None:
    shapes = (4,), (1000,), (300_000,), (3, 3), (100, 100), (50_000, 3), (3, 50_000)
    for dtype, shape in itertools.product(_FLOATS, shapes):
        scores = rng.random(shape).astype(dtype)
        for axis in (None, *range(len(shape))):
            special.softmax(scores, axis), special.log_softmax(scores, axis)
            special.logsumexp(scores, axis), special.logsumexp(scores, axis, b=scores)
        special.rank_scores(scores)


def _metrics(rng: np.random.Generator) -> None:
    for labels, dtype, size in itertools.product((np.int64, np.bool_), _FLOATS, (200, 200_000)):
        truth: Array = (rng.random(size) < 0.3).astype(labels)
        scores = rng.random(size).astype(dtype)
        for weights in (None, rng.random(size)):
            metrics.confusion_matrix(truth, truth[::-1].copy(), sample_weight=weights)
            for metric in (metrics.roc_auc_score, metrics.roc_curve, metrics.best_threshold):
                metric(truth, scores, sample_weight=weights)
        metrics.pcc_interval(truth[:200], scores[:200])


def _polynomial(rng: np.random.Generator) -> None:
    for dtype, size in itertools.product(_FLOATS, (100, 100_000)):
        x, y = np.linspace(0, 1, size, dtype=dtype), rng.random((size, 20)).astype(dtype)
        for values in (y, y[:, 0].copy()):
            polynomial.polyfit(x, values, 3), polynomial.polyfit(x, values, 3, w=1 + x)
            polynomial.fit(x, values, 3)(x)
        polynomial.select_degree(x, values, 5)
        polynomial.learning_curve(x[:100], values[:100], 2)


def _timeseries(rng: np.random.Generator) -> None:
    t = np.arange(200.0)
    y = np.sin(t) + rng.standard_normal(200).cumsum()
    timeseries.rcv(y)
    process = timeseries.OrnsteinUhlenbeck.fit(t, y)
    process.log_likelihood(t, process.sample(t)), process.predict(t, y, t + 0.5, return_std=True)
    for imputer in ("linear", process):
        timeseries.rcv(y, imputer=imputer, model=process)


_CALLS: dict[str, Callable[[np.random.Generator], None]] = {
    "icg": _icg,
    "special": _special,
    "metrics": _metrics,
    "polynomial": _polynomial,
    "timeseries": _timeseries,
}
