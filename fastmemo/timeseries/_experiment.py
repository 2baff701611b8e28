"""Drawing the folds of every window, and running them by the quickest route."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_flag, as_rng, require_memory
from fastmemo._threads import as_executor, executor_map, progress_bar
from fastmemo._threads.blas import serial_blas
from fastmemo.timeseries._calendar import as_period
from fastmemo.timeseries._folds import Estimates, Fold, run_side_by_side
from fastmemo.timeseries._kalman import Parameters
from fastmemo.timeseries._learners import as_learner
from fastmemo.timeseries._ledger import Ledger, Plan
from fastmemo.timeseries._metrics import Metric
from fastmemo.timeseries._results import RCVResult
from fastmemo.timeseries._series import Rows
from fastmemo.timeseries._splits import Folds, Splitter

MAX_FOLDS = 10**7
"""Over all the series, ratios, repeats and origins of one call."""

# A larger fold would run on for seconds after Ctrl-C, so its passes take the threads.
_MOST_THREADED_VALUES = 10**6
# Folds that run side by side take 512 bytes for each missing value.
_SIDE_BY_SIDE_MISSING = 4 * 10**6
_BYTES_IN_FLIGHT = 2**30


class _Draw(NamedTuple):
    """One draw of folds, where it belongs, and the training values that it removes them from."""

    ledger: Ledger
    window: int
    first: int
    folds: Folds
    y: Array


_Found = Generator[tuple[_Draw, int, Estimates], None, None]


class Experiment:
    """The checked arguments that `rcv` and `rcv_learning_curve` share."""

    def __init__(
        self,
        splitter: Splitter,
        imputer: Any,
        model: Any,
        metric: Any,
        period: Any,
        dates: Any,
        keep: bool,
        rng: Any,
        executor: Any,
    ) -> None:
        self.splitter, self.keep, self.seed, rows = splitter, bool(keep), rng, splitter.rows
        self.y = rows.y.reshape(len(rows.y), -1)
        self.missing = np.isnan(self.y) if rows.has_missing else None
        if self.missing is not None and (empty := self.missing.all(axis=0)).any():
            raise ValueError(f"column {empty.argmax()} of y has no value")
        if as_flag(dates, "dates") and not rows.dated:
            raise TypeError("dates=True needs dates, as t or as the index of y")
        self.rows = Rows(rows.t, rows.inputs, rows.times if dates else None)
        period = None if period is None else as_period(period, "period", rows)
        self.metric = Metric(metric, splitter, period)
        self.executor = as_executor(executor)
        self.imputer = as_learner(imputer, "imputer", splitter.panel, period)
        self.model = as_learner(model, "model", splitter.panel, period)
        self.series_size = rows.y.size // (len(splitter.panel.bounds) - 1)

    def run(self, plans: Sequence[Plan], progress: bool | None) -> list[RCVResult]:
        """Return a result for each plan."""
        for plan in plans:
            self.splitter.require_room(plan.folds, plan.missing_ratio)
        total = len(self.splitter.windows.starts) * sum(p.folds * p.repeats for p in plans)
        if total > MAX_FOLDS:
            raise ValueError(f"one call runs at most {MAX_FOLDS:,} folds, not {total:,}")
        if self.keep:
            size = 16.0 * total * self.series_size
            require_memory(size, "the reconstructions", "leave keep=False, or use fewer folds")

        ledgers = [Ledger(plan, self.splitter, self.metric) for plan in plans]
        rows = self.splitter.rows
        by_fold = rows.has_missing or self.keep or self.executor
        at_once = self.model.all_windows if list(plans) == [(1, 0, 1)] and not by_fold else None
        if at_once and (forecasts := at_once(self.splitter)) is not None:
            ledgers[0].errors[1, :, 0] = self.metric.of_windows(forecasts, ledgers[0].tally)
            return [ledgers[0].result()]

        draws, imputer, model = self._draws(ledgers), self.imputer.fixed, self.model.fixed
        few_missing = self.missing is None or self.missing.sum() <= _SIDE_BY_SIDE_MISSING
        if imputer and model and few_missing:
            found = self._side_by_side(draws, imputer, model)
        else:
            found = self._one_by_one(draws)
        with progress_bar(progress, total, "fold") as bar, closing(found):
            for draw, fold, estimates in found:
                draw.ledger.record(draw.window, draw.first + fold, draw.folds, estimates)
                bar.update(len(estimates.predicted))
        return [ledger.result() for ledger in ledgers]

    def _draws(self, ledgers: list[Ledger]) -> Iterator[_Draw]:
        """Draw in an order that no model can change. A series gets the folds it would get alone."""
        for window in range(len(self.splitter.windows.starts)):
            if window % self.splitter.origins == 0:
                rng = as_rng(self.seed)
            training, _ = self.splitter.slices(window)
            for ledger in ledgers:
                (count, ratio, repeats), y = ledger.plan, self.y[training]
                drawn: Iterable[Folds]
                drawn = (self.splitter.draw(window, count, ratio, rng) for _ in range(repeats))
                if self.missing is not None and y.shape[1] > 1:
                    drawn, y = list(drawn), y.copy()
                    ledger.left_out[window] = [
                        column
                        for column, known in enumerate(~self.missing[training].T)
                        if any(folds.one_removes(known) for folds in drawn)
                    ]
                    y[:, ledger.left_out[window]] = np.nan
                for repeat, folds in enumerate(drawn):
                    yield _Draw(ledger, window, repeat * count, folds, y)

    def _side_by_side(
        self, draws: Iterator[_Draw], imputer: Parameters, model: Parameters
    ) -> _Found:
        for draw in draws:
            (training, test), t = self.splitter.slices(draw.window), self.rows.t
            visible = t[training], draw.y, draw.folds, t[test]
            for fold, estimates in run_side_by_side(imputer, model, *visible, self.keep):
                yield draw, fold, estimates

    def _one_by_one(self, draws: Iterator[_Draw]) -> _Found:
        started: deque[tuple[_Draw, int]] = deque()

        def tasks() -> Iterator[Fold]:
            learners = self.imputer.estimate, self.model.estimate
            for draw in draws:
                training, test = map(self.rows.take, self.splitter.slices(draw.window))
                for fold in range(draw.ledger.plan.folds):
                    started.append((draw, fold))
                    name = draw.ledger.name(draw.window, draw.first + fold)
                    removed = draw.folds.removed(fold)
                    yield Fold(name, *learners, training, draw.y, removed, test, self.keep)

        # A user's code need not be thread-safe, so it runs in the caller unless asked otherwise.
        least = min(self.imputer.threaded_from, self.model.threaded_from)
        threads = 0 < least <= self.series_size < _MOST_THREADED_VALUES and not self.executor
        if threads or self.executor:
            # A task holds the times, the values and the fold's rows, and may return a series.
            ahead = min(max(_BYTES_IN_FLIGHT // (32 * self.series_size), 2), 256)
            found = executor_map(Fold.run, tasks(), self.executor, ahead=ahead)
        else:  # Not `map`, which would take a StopIteration from a user's code for the end.
            found = (task.run() for task in tasks())
        with serial_blas() if threads else nullcontext():
            yield from ((*started.popleft(), estimates) for estimates in found)
