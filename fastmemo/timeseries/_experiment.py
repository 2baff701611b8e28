"""Running and scoring the folds of one series."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_rng, require_memory
from fastmemo._threads import as_executor, executor_map, progress_bar
from fastmemo.timeseries._folds import Fold, Outcome, blame, run_side_by_side
from fastmemo.timeseries._learners import as_learner, is_built_in
from fastmemo.timeseries._metrics import as_metric
from fastmemo.timeseries._process import OrnsteinUhlenbeck, parameters_of
from fastmemo.timeseries._results import RCVResult
from fastmemo.timeseries._series import Series
from fastmemo.timeseries._splits import Folds, Splitter, Window

MAX_FOLDS = 10**7
"""Over all the ratios, repeats and origins of one call."""

# The series whose built-in folds each take a thread. A smaller fold is mostly Python, which holds
# the GIL. A larger one would run on for seconds after Ctrl-C, so its passes take the threads.
_THREADED_FOLD_VALUES = range(10_000, 10**6)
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
    origin: int
    first_fold: int
    missing_ratio: float | None
    window: Window
    folds: Folds

    def name(self, fold: int) -> str:
        name = f"fold {self.first_fold + fold} of origin {self.origin}"
        return f"{name}, at missing ratio {self.missing_ratio:g}" if self.missing_ratio else name


class Experiment:
    """The checked arguments that `rcv` and `rcv_learning_curve` share."""

    def __init__(
        self,
        series: Series,
        test_size: Any,
        origins: Any,
        imputer: Any,
        model: Any,
        metric: Any,
        keep: bool,
        rng: Any,
        executor: Any,
    ) -> None:
        self.series, self.keep = series, bool(keep)
        self.splitter = Splitter(series, test_size, origins)
        self.metric_name, self.metric = as_metric(metric, series)
        self.rng, self.executor = as_rng(rng), as_executor(executor)
        # A user's code need not be thread-safe, so it runs in the caller unless asked otherwise.
        self.in_caller = self.executor is None and not (
            is_built_in(imputer) and is_built_in(model) and series.y.size in _THREADED_FOLD_VALUES
        )
        self.imputer = as_learner(imputer, "imputer", series, threaded=self.in_caller)
        self.model = as_learner(model, "model", series, threaded=self.in_caller)
        fixed = isinstance(imputer, OrnsteinUhlenbeck) and isinstance(model, OrnsteinUhlenbeck)
        if fixed and series.has_missing:
            fixed = int(np.count_nonzero(np.isnan(series.y))) <= _SIDE_BY_SIDE_MISSING
        self.processes = [parameters_of(p, series.clock) for p in (imputer, model) if fixed]

    def run(self, plans: Sequence[Plan], progress: bool | None) -> list[RCVResult]:
        """Return a result for each plan."""
        for plan in plans:
            self.splitter.require_room(plan.folds, plan.missing_ratio)
        total = len(self.splitter.windows) * sum(plan.folds * plan.repeats for plan in plans)
        if total > MAX_FOLDS:
            raise ValueError(f"one call runs at most {MAX_FOLDS:,} folds, not {total:,}")
        if self.keep:
            size = 1.0 * total * self.series.y.nbytes
            require_memory(size, "the reconstructions", "leave keep=False, or use fewer folds")

        results = [self._blank_result(plan.folds * plan.repeats) for plan in plans]
        instant = self.processes and total * self.series.y.size < _INSTANT_VALUES
        with ExitStack() as stack:
            bar = None
            if progress or not instant:
                bar = stack.enter_context(progress_bar(progress, total, "fold"))
            for draw, fold, outcome in stack.enter_context(closing(self._outcomes(plans))):
                self._record(results[draw.plan], draw, fold, outcome)
                if bar is not None:
                    bar.update()
        return results

    def _draws(self, plans: Sequence[Plan]) -> Iterator[_Draw]:
        """Draw in an order that no model can change. Earlier origins come last."""
        for origin, window in enumerate(self.splitter.windows):
            for index, (count, ratio, repeats) in enumerate(plans):
                for repeat in range(repeats):
                    folds = self.splitter.draw(window, count, ratio, self.rng)
                    yield _Draw(index, origin, repeat * count, ratio, window, folds)

    def _outcomes(self, plans: Sequence[Plan]) -> Generator[tuple[_Draw, int, Outcome], None, None]:
        """Run every fold, in order."""
        if self.processes:
            imputer, model = self.processes
            for draw in self._draws(plans):
                t, y, t_test = self._visible(draw.window)
                outcomes = run_side_by_side(imputer, model, t, y, draw.folds, t_test, self.keep)
                yield from ((draw, fold, outcome) for fold, outcome in enumerate(outcomes))
            return

        started: deque[tuple[_Draw, int]] = deque()

        def tasks() -> Iterator[Fold]:
            for draw in self._draws(plans):
                t, y, t_test = self._visible(draw.window)
                for fold, rows in enumerate(draw.folds.rows):
                    started.append((draw, fold))
                    name = draw.name(fold)
                    yield Fold(name, self.imputer, self.model, t, y, rows, t_test, self.keep)

        if self.in_caller:
            # Not `map`, which would take a StopIteration from a user's code for the end.
            outcomes = (task.run() for task in tasks())
        else:
            # A task holds the times, the values and the fold's rows, and may return a series.
            ahead = min(max(_BYTES_IN_FLIGHT // (4 * self.series.y.nbytes), 2), 256)
            outcomes = executor_map(Fold.run, tasks(), self.executor, ahead=ahead)
        yield from ((*started.popleft(), outcome) for outcome in outcomes)

    def _visible(self, window: Window) -> tuple[Array, Array, Array]:
        """Return the training times and values, and the test times."""
        t, y = self.series.t, self.series.y
        return t[: window.start], y[: window.start], t[window.start : window.stop]

    def _blank_result(self, folds: int) -> RCVResult:
        windows, times, y = self.splitter.windows, self.series.times, self.series.y
        errors = np.empty((len(windows), folds)), np.empty((len(windows), folds))
        if not self.keep:
            return RCVResult(self.metric_name, *errors)
        return RCVResult(
            self.metric_name,
            *errors,
            times.copy(),
            y.copy(),
            [[] for _ in windows],
            [np.empty((folds, start, *y.shape[1:])) for start, _, _ in windows],
            [np.empty((folds, stop - start, *y.shape[1:])) for start, stop, _ in windows],
        )

    def _record(self, result: RCVResult, draw: _Draw, fold: int, outcome: Outcome) -> None:
        y, rows, (start, stop, _) = self.series.y, draw.folds.rows[fold], draw.window
        origin, slot = place = draw.origin, draw.first_fold + fold
        try:
            result.reconstruction_error[place] = self.metric(y.take(rows, axis=0), outcome.filled)
            result.prediction_error[place] = self.metric(y[start:stop], outcome.predicted)
        except Exception as error:
            blame(error, "metric", draw.name(fold))
            raise
        if result.removed_times and result.reconstructions and result.predictions:
            result.removed_times[origin].append(self.series.times.take(rows))
            result.reconstructions[origin][slot] = outcome.reconstruction
            result.predictions[origin][slot] = outcome.predicted
