"""Where the folds of one plan are scored, and become a result."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo.timeseries._folds import Estimates, blame
from fastmemo.timeseries._metrics import Metric
from fastmemo.timeseries._naive import naive_windows
from fastmemo.timeseries._panel import with_zone
from fastmemo.timeseries._results import RCVResult
from fastmemo.timeseries._splits import Folds, Splitter


class Plan(NamedTuple):
    """What to draw at each origin: ``repeats`` times, ``folds`` disjoint folds."""

    folds: int
    missing_ratio: float | None
    repeats: int


class Ledger:
    """Both kinds of error, as ``[2, window, fold]``, where the folds of the repeats count on."""

    def __init__(self, plan: Plan, splitter: Splitter, metric: Metric) -> None:
        self.plan, self.splitter, self.metric, self.rows = plan, splitter, metric, splitter.rows
        self.errors = np.full((2, len(splitter.windows.starts), plan.folds * plan.repeats), np.nan)
        self.tally = np.zeros((2, self.rows.y.size))
        self.left_out: dict[int, list[int]] = {}  # The columns that a window does not score.
        # Each window's removed times, reconstructions and predictions.
        self.kept: dict[int, tuple[list[Any], list[Array], list[Array]]] = {}

    def name(self, window: int, fold: int, count: int = 1) -> str:
        """Return what a message calls some folds."""
        name = f"fold {fold}" if count == 1 else f"one of folds {fold} to {fold + count - 1}"
        (series, origin), panel = divmod(window, self.splitter.origins), self.splitter.panel
        name += f" of origin {origin}" + f" of {panel.name(series)}" * (panel.labels is not None)
        ratio = self.plan.missing_ratio
        return f"{name}, at missing ratio {ratio:g}" if ratio else name

    def record(self, window: int, first: int, folds: Folds, estimates: Estimates) -> None:
        """Score some of one draw's ``folds``, from the window's fold ``first`` on."""
        (training, test), rows = self.splitter.slices(window), self.rows
        fold, count = first % self.plan.folds, len(estimates.predicted)
        truth = rows.y[training].take(folds.removed(fold, count), axis=0)
        filled, shape = estimates.filled.reshape(truth.shape), (count, -1, *truth.shape[1:])
        ends, predicted = folds.ends[fold : fold + count + 1], estimates.predicted.reshape(shape)
        errors = self.errors[:, window, first : first + count]
        try:
            errors[0] = self.metric.of_removed(window, truth, filled, ends - ends[0])
            errors[1] = self.metric.of_test(test, predicted, self.tally)
        except Exception as error:
            blame(error, "metric", self.name(window, first, count))
            raise
        if estimates.reconstructions is not None:
            removed, reconstructions, predictions = self.kept.setdefault(window, ([], [], []))
            times, own = rows.times[training], range(fold, fold + count)
            removed += [with_zone(times.take(folds.removed(i)), rows.clock) for i in own]
            reconstructions.append(estimates.reconstructions.reshape(shape))
            predictions.append(predicted)

    def result(self) -> RCVResult:
        """Give every field a leading axis of series, and take it off again if there is no panel."""
        (rows, bounds, labels), origins = self.splitter.panel, self.splitter.origins
        naive, shape = naive_windows(self.splitter), (len(bounds) - 1, origins, -1)
        for window, columns in self.left_out.items():
            naive[self.splitter.slices(window)[1], columns] = np.nan
        fields: dict[str, Any] = {
            "reconstruction_error": self.errors[0].reshape(shape),
            "prediction_error": self.errors[1].reshape(shape),
            "baseline_error": self.metric.of_windows(naive).reshape(shape[:2]),
            "horizon_error": self.metric.by_horizon(self.tally),
        }
        if self.kept:
            fields["t"] = [with_zone(rows.times[a:b], rows.clock) for a, b in pairwise(bounds)]
            fields["y"] = [rows.y[a:b].copy() for a, b in pairwise(bounds)]
            kept = [(times, *map(np.concatenate, rest)) for times, *rest in self.kept.values()]
            for i, name in enumerate(("removed_times", "reconstructions", "predictions")):
                each = [own[i] for own in kept]
                fields[name] = [each[at : at + origins] for at in range(0, len(each), origins)]
        if labels is None:
            fields = {name: value[0] for name, value in fields.items()}
        return RCVResult(self.metric.name, series=labels, **fields)
