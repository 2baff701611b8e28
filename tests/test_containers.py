"""Every public function that takes columns, on the same values in each container."""

import dataclasses
import inspect
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastmemo import metrics, polynomial, selection, special, timeseries

RNG = np.random.default_rng(0)
ROWS = np.arange(160)
LABELS, GUESSES = RNG.integers(2, size=(2, len(ROWS)))
SCORES, VALUES = LABELS + RNG.normal(size=(2, len(ROWS)))
WEIGHTS, GROUPS = RNG.random(len(ROWS)), ROWS // 4
DAYS = np.datetime64("2024-01-01") + ROWS
PROCESS = timeseries.OrnsteinUhlenbeck(length_scale=np.timedelta64(5, "D"), noise_variance=0.1)

SCORED = {"y_true": LABELS, "y_score": SCORES}
WEIGHED = SCORED | {"sample_weight": WEIGHTS}
GUESSED = {"y_true": LABELS, "y_pred": GUESSES, "sample_weight": WEIGHTS}
POINTS = {"x": DAYS, "y": VALUES, "sample_weight": WEIGHTS}
SERIES = {"t": DAYS, "y": VALUES}


def accumulate(**columns):
    accumulator = metrics.SweepAccumulator()
    accumulator.update(**columns)
    return accumulator.sweep()


DROP_INS = {
    special.logsumexp: {"a": SCORES, "b": WEIGHTS},
    special.softmax: {"x": SCORES},
    special.log_softmax: {"x": SCORES},
    partial(polynomial.polyfit, deg=1): {"x": ROWS, "y": VALUES, "w": WEIGHTS},
    metrics.average_precision_score: WEIGHED,
    metrics.confusion_matrix_at_thresholds: WEIGHED,
    metrics.precision_recall_curve: WEIGHED,
    metrics.roc_auc_score: WEIGHED,
    metrics.roc_curve: WEIGHED,
    metrics.balanced_accuracy_score: GUESSED,
    metrics.confusion_matrix: GUESSED,
    metrics.f1_score: GUESSED,
    metrics.matthews_corrcoef: GUESSED,
    metrics.precision_score: GUESSED,
    metrics.recall_score: GUESSED,
}
OUR_OWN = {
    special.rank_scores: {"scores": SCORES},
    accumulate: WEIGHED,
    metrics.auc_interval: SCORED | {"groups": GROUPS},
    metrics.best_threshold: WEIGHED,
    metrics.by_segment: SCORED | {"segments": GUESSES},
    metrics.compare_scores: {
        "y_true": LABELS,
        "score_a": SCORES,
        "score_b": VALUES,
        "groups": GROUPS,
    },
    metrics.confusion_sweep: WEIGHED,
    metrics.pcc_interval: WEIGHED | {"groups": GROUPS},
    metrics.pcc_score: GUESSED,
    partial(metrics.threshold_at, tpr=0.5): WEIGHED | {"groups": GROUPS},
    partial(polynomial.cross_validate, degrees=[1, 2]): POINTS,
    partial(polynomial.fit, degree=1): POINTS,
    partial(polynomial.learning_curve, degree=1): POINTS,
    polynomial.select_degree: POINTS,
    selection.compare: {"simple_errors": WEIGHTS, "complex_errors": abs(VALUES)},
    PROCESS.log_likelihood: SERIES | {"errors": WEIGHTS},
    partial(PROCESS.predict, t_new=DAYS[:3]): SERIES | {"errors": WEIGHTS},
    timeseries.OrnsteinUhlenbeck.fit: SERIES | {"errors": WEIGHTS},
    timeseries.Structural().log_likelihood: SERIES,
    partial(timeseries.Structural().predict, t_new=DAYS[:3]): SERIES,
    timeseries.rcv: SERIES | {"by": ROWS // 80},
    partial(timeseries.rcv_learning_curve, missing_ratios=[0.1], repeats=1): SERIES,
}
CALLS = DROP_INS | OUR_OWN
HOLDERS = {
    "list": np.ndarray.tolist,
    "big-endian": lambda column: column.astype(column.dtype.newbyteorder(">")),
    "strided": lambda column: np.repeat(column, 2)[::2],
    "masked": lambda column: np.ma.array(column, mask=False),
    "objects": lambda column: column.astype(object),
    "pandas": pd.Series,
    "nullable": lambda column: pd.Series(column).convert_dtypes(),
    "Arrow": lambda column: pl.Series(column).to_pandas(use_pyarrow_extension_array=True),
    "categorical": lambda column: pd.Series(column, dtype="category"),
    "Polars": pl.Series,
}


def name(call):
    return getattr(call, "func", call).__qualname__


def numbers(result):
    """Return the public fields of a result, in a form that NumPy compares."""
    if dataclasses.is_dataclass(result):
        public = [field.name for field in dataclasses.fields(result) if field.name[0] != "_"]
        return [numbers(getattr(result, field)) for field in public]
    return [numbers(part) for part in result] if isinstance(result, tuple) else result


def test_no_function_is_left_out():
    modules = metrics, polynomial, selection, special, timeseries
    public = {n for m in modules for n in m.__all__ if inspect.isfunction(getattr(m, n))}
    assert public - set(map(name, CALLS)) == {"assess_learning"}  # It takes a table.


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("call", CALLS, ids=name)
def test_any_container_gives_the_same_answer(call, holder):
    held = {argument: HOLDERS[holder](column) for argument, column in CALLS[call].items()}
    np.testing.assert_equal(numbers(call(**held)), numbers(call(**CALLS[call])))


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("call", CALLS, ids=name)
def test_what_a_mask_hides_counts_for_nothing(call, nested):
    def outcome(argument, hidden):
        column = np.ma.array(CALLS[call][argument], copy=True)
        column[5] = hidden
        column[5] = np.ma.masked
        try:
            held = [[item] for item in column] if nested else column
            return numbers(call(**CALLS[call] | {argument: held}))
        except ValueError as refusal:
            if not any(word in str(refusal) for word in ("mask", "missing", "not nan", "shape")):
                raise
            return "refused"

    for argument, column in CALLS[call].items():
        np.testing.assert_equal(outcome(argument, column.min()), outcome(argument, column.max()))


@pytest.mark.parametrize("call", CALLS, ids=name)
def test_series_in_different_orders(call):
    columns = {argument: pd.Series(column) for argument, column in CALLS[call].items()}
    for argument in list(columns)[1:]:
        reordered = columns | {argument: columns[argument].set_axis(ROWS[::-1])}
        if call in DROP_INS:
            np.testing.assert_equal(call(**reordered), call(**CALLS[call]))
        else:
            with pytest.raises(ValueError, match="same index labels in different orders"):
                call(**reordered)
