"""Running and scoring the folds of every window."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_flag, as_rng, require_memory
from fastmemo._threads import as_executor, executor_map, progress_bar
from fastmemo.timeseries._folds import Estimates, Fold, blame, run_side_by_side
from fastmemo.timeseries._kalman import Parameters
from fastmemo.timeseries._learners import Rows, as_learner
from fastmemo.timeseries._metrics import Metric
from fastmemo.timeseries._naive import naive_windows
from fastmemo.timeseries._panel import Panel, with_zone
from fastmemo.timeseries._results import RCVResult
from fastmemo.timeseries._seasons import as_period
from fastmemo.timeseries._splits import Folds, Splitter

MAX_FOLDS = 10**7
"""Over all the series, ratios, repeats and origins of one call."""

# The series whose built-in folds each take a thread. A smaller fold is mostly Python, which holds
# the GIL. A larger one would run on for seconds after Ctrl-C, so its passes take the threads.
_THREADED_FOLD_VALUES = range(1_000, 10**6)
# Below this many values in all folds together, fixed processes end before a bar would show.
_INSTANT_VALUES = 10**6
# Folds that run side by side take 512 bytes for each missing value.
_SIDE_BY_SIDE_MISSING = 4 * 10**6
_BYTES_IN_FLIGHT = 2**30


class Plan(NamedTuple):
    """What to draw at each origin: ``repeats`` times, ``folds`` disjoint folds."""

    folds: int
    missing_ratio: float | None
    repeats: int


class _Draw(NamedTuple):
    """One draw of folds, and where it belongs in the results."""

    plan: int
    window: int
    first_fold: int
    missing_ratio: float | None
    training: slice
    test: slice
    folds: Folds


class _Ledger(NamedTuple):
    """One plan's errors as ``[window, fold]``, its tally, and each window's kept folds."""

    reconstruction_error: Array
    prediction_error: Array
    tally: Array
    kept: dict[int, list[tuple[Any, Array, Array]]]


class Experiment:
    """The checked arguments that `rcv` and `rcv_learning_curve` share."""

    def __init__(
        self,
        panel: Panel,
        test_size: Any,
        origins: Any,
        imputer: Any,
        model: Any,
        metric: Any,
        period: Any,
        dates: Any,
        keep: bool,
        rng: Any,
        executor: Any,
    ) -> None:
        self.panel, self.keep, self.seed = panel, bool(keep), rng
        self.splitter, rows = Splitter(panel, test_size, origins), panel.rows
        self.y = rows.y.reshape(len(rows.y), -1)
        if rows.has_missing and (empty := np.isnan(self.y).all(axis=0)).any():
            raise ValueError(f"column {empty.argmax()} of y has no value")
        if as_flag(dates, "dates") and rows.clock.kind == "numbers":
            raise TypeError("dates=True needs dates, as t or as the index of y")
        self.rows = Rows(rows.t, rows.inputs, rows.times if dates else None)
        period = None if period is None else as_period(period, "period", rows)
        self.metric = Metric(metric, rows, self.splitter, period)
        self.executor = as_executor(executor)
        self.imputer = as_learner(imputer, "imputer", panel, period)
        self.model = as_learner(model, "model", panel, period)
        self.series_size = rows.y.size // (len(panel.bounds) - 1)

    def run(self, plans: Sequence[Plan], progress: bool | None) -> list[RCVResult]:
        """Return a result for each plan."""
        for plan in plans:
            self.splitter.require_room(plan.folds, plan.missing_ratio)
        rows, windows = self.panel.rows, self.splitter.windows
        total = len(windows.starts) * sum(plan.folds * plan.repeats for plan in plans)
        if total > MAX_FOLDS:
            raise ValueError(f"one call runs at most {MAX_FOLDS:,} folds, not {total:,}")
        if self.keep:
            size = 16.0 * total * self.series_size
            require_memory(size, "the reconstructions", "leave keep=False, or use fewer folds")

        errors = [np.full((2, len(windows.starts), p.folds * p.repeats), np.nan) for p in plans]
        ledgers = [_Ledger(*pair, self.metric.blank_tally(), {}) for pair in errors]  # type: ignore[call-arg]
        plain = list(plans) == [(1, 0, 1)] and not (rows.has_missing or self.keep or self.executor)
        if plain and self.model.all_windows:
            forecasts = self.model.all_windows(rows, windows)
            errors[0][1, :, 0] = self.metric.window_errors(forecasts, ledgers[0].tally)
        else:
            self._run_folds(plans, ledgers, total, progress)
        baseline = self.metric.window_errors(naive_windows(rows, windows))
        return [self._result(ledger, baseline) for ledger in ledgers]

    def _run_folds(
        self, plans: Sequence[Plan], ledgers: list[_Ledger], total: int, progress: bool | None
    ) -> None:
        imputer, model = self.imputer.predictor, self.model.predictor
        missing = np.count_nonzero(np.isnan(self.y)) if self.panel.rows.has_missing else 0
        instant = False
        if (
            isinstance(imputer, Parameters)
            and isinstance(model, Parameters)
            and missing <= _SIDE_BY_SIDE_MISSING
        ):
            found = self._side_by_side(plans, imputer, model)
            instant = total * self.series_size < _INSTANT_VALUES
        else:
            found = self._one_by_one(plans)
        with ExitStack() as stack:
            bar = None
            if progress or not instant:
                bar = stack.enter_context(progress_bar(progress, total, "fold"))
            for draw, fold, estimates in stack.enter_context(closing(found)):
                self._record(ledgers[draw.plan], draw, fold, estimates)
                if bar is not None:
                    bar.update()

    def _draws(self, plans: Sequence[Plan]) -> Iterator[_Draw]:
        """Draw in an order that no model can change. A series gets the folds it would get alone."""
        edges = zip(*(rows.tolist() for rows in self.splitter.windows), strict=True)
        for window, (first, start, stop) in enumerate(edges):
            if window % self.splitter.origins == 0:
                rng = as_rng(self.seed)
            rows = slice(first, start), slice(start, stop)
            for index, (count, ratio, repeats) in enumerate(plans):
                for repeat in range(repeats):
                    folds = self.splitter.draw(window, count, ratio, rng)
                    yield _Draw(index, window, repeat * count, ratio, *rows, folds)

    def _side_by_side(
        self, plans: Sequence[Plan], imputer: Parameters, model: Parameters
    ) -> Generator[tuple[_Draw, int, Estimates], None, None]:
        t = self.rows.t
        for draw in self._draws(plans):
            visible = t[draw.training], self.y[draw.training], draw.folds, t[draw.test]
            for fold, estimates in enumerate(run_side_by_side(imputer, model, *visible, self.keep)):
                yield draw, fold, estimates

    def _one_by_one(
        self, plans: Sequence[Plan]
    ) -> Generator[tuple[_Draw, int, Estimates], None, None]:
        started: deque[tuple[_Draw, int]] = deque()

        def tasks() -> Iterator[Fold]:
            for draw in self._draws(plans):
                training = self.rows.take(draw.training), self.y[draw.training]
                test = self.rows.take(draw.test)
                for fold, removed in enumerate(draw.folds.rows):
                    started.append((draw, fold))
                    name = self._name(draw, fold)
                    yield Fold(name, self.imputer, self.model, *training, removed, test, self.keep)

        # A user's code need not be thread-safe, so it runs in the caller unless asked otherwise.
        built_in = self.imputer.built_in and self.model.built_in
        if self.executor is None and not (built_in and self.series_size in _THREADED_FOLD_VALUES):
            # Not `map`, which would take a StopIteration from a user's code for the end.
            found = (task.run() for task in tasks())
        else:
            # A task holds the times, the values and the fold's rows, and may return a series.
            ahead = min(max(_BYTES_IN_FLIGHT // (32 * self.series_size), 2), 256)
            found = executor_map(Fold.run, tasks(), self.executor, ahead=ahead)
        yield from ((*started.popleft(), estimates) for estimates in found)

    def _name(self, draw: _Draw, fold: int) -> str:
        series, origin = divmod(draw.window, self.splitter.origins)
        name = f"fold {draw.first_fold + fold} of origin {origin}"
        if self.panel.labels is not None:
            name += f" of {self.panel.name(series)}"
        return f"{name}, at missing ratio {draw.missing_ratio:g}" if draw.missing_ratio else name

    def _record(self, ledger: _Ledger, draw: _Draw, fold: int, estimates: Estimates) -> None:
        rows, removed, window = self.panel.rows, draw.folds.rows[fold], draw.window
        place, error_of = (window, draw.first_fold + fold), self.metric.error
        filled, predicted, reconstruction = estimates
        try:
            truth = rows.y[draw.training].take(removed, axis=0)
            ledger.reconstruction_error[place] = error_of(window, truth, filled)
            ledger.prediction_error[place] = error_of(
                window, rows.y[draw.test], predicted, ledger.tally
            )
        except Exception as error:
            blame(error, "metric", self._name(draw, fold))
            raise
        if reconstruction is not None:
            times, shape = rows.times[draw.training].take(removed), (-1, *rows.y.shape[1:])
            kept = (
                with_zone(times, rows.clock),
                reconstruction.reshape(shape),
                predicted.reshape(shape),
            )
            ledger.kept.setdefault(window, []).append(kept)

    def _result(self, ledger: _Ledger, baseline: Array) -> RCVResult:
        """Give every field a leading axis of series, and take it off again if there is no panel."""
        (rows, bounds, labels), origins = self.panel, self.splitter.origins
        shape = len(bounds) - 1, origins, -1
        fields: dict[str, Any] = {
            "reconstruction_error": ledger.reconstruction_error.reshape(shape),
            "prediction_error": ledger.prediction_error.reshape(shape),
            "baseline_error": baseline.reshape(shape[:2]).copy(),
            "horizon_error": self.metric.by_horizon(ledger.tally),
        }
        if self.keep:
            own_rows = list(map(slice, bounds[:-1], bounds[1:]))
            fields["t"] = [with_zone(rows.times[own], rows.clock) for own in own_rows]
            fields["y"] = [rows.y[own].copy() for own in own_rows]
            gathered = {"removed_times": list, "reconstructions": np.array, "predictions": np.array}
            for part, (name, gather) in enumerate(gathered.items()):
                each = [gather([fold[part] for fold in folds]) for folds in ledger.kept.values()]  # type: ignore[operator]
                fields[name] = [each[at : at + origins] for at in range(0, len(each), origins)]
        if labels is None:
            fields = {name: value[0] for name, value in fields.items()}
        return RCVResult(self.metric.name, series=labels, **fields)
