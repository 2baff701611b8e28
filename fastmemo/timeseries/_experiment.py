"""Running and scoring the folds of every window."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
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
    """One draw of folds, where it belongs in the results, and the columns that it leaves out."""

    plan: int
    window: int
    first_fold: int
    missing_ratio: float | None
    training: slice
    test: slice
    folds: Folds
    left_out: list[int]


class _Ledger(NamedTuple):
    """One plan's two kinds of error as ``[2, window, fold]``, its tally, and what is kept.

    That is each window's removed times, reconstructions and predictions. ``left_out`` has the
    columns that a window does not score, if any.
    """

    errors: Array
    tally: Array
    kept: dict[int, tuple[list[Any], list[Array], list[Array]]]
    left_out: dict[int, list[int]]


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

        shapes = [(2, len(windows.starts), plan.folds * plan.repeats) for plan in plans]
        ledgers = [
            _Ledger(np.full(shape, np.nan), self.metric.blank_tally(), {}, {}) for shape in shapes
        ]
        plain = list(plans) == [(1, 0, 1)] and not (rows.has_missing or self.keep or self.executor)
        if plain and self.model.all_windows:
            forecasts = self.model.all_windows(rows, windows)
            ledgers[0].errors[1, :, 0] = self.metric.window_errors(forecasts, ledgers[0].tally)
        else:
            self._run_folds(plans, ledgers, total, progress)
        shared = self._baseline({})
        return [
            self._result(ledger, self._baseline(ledger.left_out) if ledger.left_out else shared)
            for ledger in ledgers
        ]

    def _baseline(self, left_out: dict[int, list[int]]) -> Array:
        windows = self.splitter.windows
        forecasts = naive_windows(self.panel.rows, windows)
        for window, columns in left_out.items():
            forecasts[windows.starts[window] : windows.stops[window], columns] = np.nan
        return self.metric.window_errors(forecasts)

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
                    bar.update(len(estimates.predicted))

    def _draws(self, plans: Sequence[Plan]) -> Iterator[_Draw]:
        """Draw in an order that no model can change. A series gets the folds it would get alone."""
        edges = zip(*(rows.tolist() for rows in self.splitter.windows), strict=True)
        for window, (first, start, stop) in enumerate(edges):
            if window % self.splitter.origins == 0:
                rng = as_rng(self.seed)
            rows = slice(first, start), slice(start, stop)
            for index, (count, ratio, repeats) in enumerate(plans):
                drawn: Iterable[Folds] = (
                    self.splitter.draw(window, count, ratio, rng) for _ in range(repeats)
                )
                left_out = []
                if self.panel.rows.has_missing and self.y.shape[1] > 1:
                    drawn = list(drawn)
                    left_out = [
                        column
                        for column, known in enumerate(~np.isnan(self.y[first:start].T))
                        if any(folds.one_removes(known) for folds in drawn)
                    ]
                for repeat, folds in enumerate(drawn):
                    yield _Draw(index, window, repeat * count, ratio, *rows, folds, left_out)

    def _training_values(self, draw: _Draw) -> Array:
        y = self.y[draw.training]
        if draw.left_out:
            y = y.copy()
            y[:, draw.left_out] = np.nan
        return y

    def _side_by_side(
        self, plans: Sequence[Plan], imputer: Parameters, model: Parameters
    ) -> Generator[tuple[_Draw, int, Estimates], None, None]:
        t = self.rows.t
        for draw in self._draws(plans):
            visible = t[draw.training], self._training_values(draw), draw.folds, t[draw.test]
            fold = 0
            for estimates in run_side_by_side(imputer, model, *visible, self.keep):
                yield draw, fold, estimates
                fold += len(estimates.predicted)

    def _one_by_one(
        self, plans: Sequence[Plan]
    ) -> Generator[tuple[_Draw, int, Estimates], None, None]:
        started: deque[tuple[_Draw, int]] = deque()

        def tasks() -> Iterator[Fold]:
            for draw in self._draws(plans):
                training = self.rows.take(draw.training), self._training_values(draw)
                test = self.rows.take(draw.test)
                for fold in range(plans[draw.plan].folds):
                    started.append((draw, fold))
                    name, removed = self._name(draw, fold), draw.folds.removed(fold)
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

    def _name(self, draw: _Draw, fold: int, count: int = 1) -> str:
        series, origin = divmod(draw.window, self.splitter.origins)
        fold += draw.first_fold
        name = f"fold {fold}" if count == 1 else f"one of folds {fold} to {fold + count - 1}"
        name += f" of origin {origin}"
        if self.panel.labels is not None:
            name += f" of {self.panel.name(series)}"
        return f"{name}, at missing ratio {draw.missing_ratio:g}" if draw.missing_ratio else name

    def _record(self, ledger: _Ledger, draw: _Draw, fold: int, estimates: Estimates) -> None:
        """Score the folds from ``fold`` on."""
        rows, folds, count = self.panel.rows, draw.folds, len(estimates.predicted)
        truth = rows.y[draw.training].take(folds.removed(fold, count), axis=0)
        shape, slot = (count, -1, *truth.shape[1:]), draw.first_fold + fold
        filled, predicted = (
            estimates.filled.reshape(truth.shape),
            estimates.predicted.reshape(shape),
        )
        ends = folds.ends[fold : fold + count + 1]
        try:
            errors = self.metric.fold_errors(
                draw.window, truth, filled, ends, predicted, ledger.tally
            )
        except Exception as error:
            blame(error, "metric", self._name(draw, fold, count))
            raise
        ledger.errors[:, draw.window, slot : slot + count] = errors
        if draw.left_out:
            ledger.left_out[draw.window] = draw.left_out
        if estimates.reconstructions is not None:
            removed, reconstructions, predictions = ledger.kept.setdefault(
                draw.window, ([], [], [])
            )
            times, own = rows.times[draw.training], range(fold, fold + count)
            removed += [with_zone(times.take(folds.removed(i)), rows.clock) for i in own]
            reconstructions.append(estimates.reconstructions.reshape(shape))
            predictions.append(predicted)

    def _result(self, ledger: _Ledger, baseline: Array) -> RCVResult:
        """Give every field a leading axis of series, and take it off again if there is no panel."""
        (rows, bounds, labels), origins = self.panel, self.splitter.origins
        shape = len(bounds) - 1, origins, -1
        fields: dict[str, Any] = {
            "reconstruction_error": ledger.errors[0].reshape(shape),
            "prediction_error": ledger.errors[1].reshape(shape),
            "baseline_error": baseline.reshape(shape[:2]).copy(),
            "horizon_error": self.metric.by_horizon(ledger.tally),
        }
        if self.keep:
            own_rows = list(map(slice, bounds[:-1], bounds[1:]))
            fields["t"] = [with_zone(rows.times[own], rows.clock) for own in own_rows]
            fields["y"] = [rows.y[own].copy() for own in own_rows]
            kept = [(times, *map(_joined, rest)) for times, *rest in ledger.kept.values()]
            names = "removed_times", "reconstructions", "predictions"
            for name, each in zip(names, zip(*kept, strict=True), strict=True):
                fields[name] = [
                    list(each[at : at + origins]) for at in range(0, len(each), origins)
                ]
        if labels is None:
            fields = {name: value[0] for name, value in fields.items()}
        return RCVResult(self.metric.name, series=labels, **fields)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
