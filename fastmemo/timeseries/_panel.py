"""What `rcv` is given: one series or a long table of many, whose index may hold the times."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, Clock, read_only, require_aligned, require_same_length
from fastmemo._arrays.keys import as_keys
from fastmemo.kernels.timeseries.survey import measure_gaps
from fastmemo.timeseries._series import (
    Series,
    Timeline,
    as_values,
    read_timeline,
    read_times,
    require_moderate,
    series_on,
    take,
)


class Panel(NamedTuple):
    """Series one after another, with an infinite gap at each of the ``bounds`` between them.

    ``labels`` is None for a single series that has no name.
    """

    rows: Series
    bounds: Array
    labels: Array | None

    def name(self, series: int) -> str:
        """Return what a message calls a series."""
        return "y" if self.labels is None else f"series {self.labels.item(series)!r}"


def read_panel(y: Any, t: Any, inputs: Any, by: Any) -> Panel:
    """Check and sort the arguments of `rcv`. Without times, each series counts its rows."""
    require_aligned(y=y, t=t, X=inputs, by=by)
    index, times_given = y.index if hasattr(type(y), "iloc") else None, t is not None
    if index is not None and index.nlevels > 1:
        index, by = _split_levels(index, by, times_given)
    if isinstance(by, str):
        raise TypeError(f"by must hold a label for each row, or name a level of y's index: {by!r}")
    if index is not None and not times_given:
        t = _dates_in(index)

    values, has_missing = as_values(y)
    codes, labels = (None, None) if by is None else _number_series(by)
    if codes is not None:
        require_same_length(by=codes, y=values)
    if t is None and index is not None:
        _require_rising(index, codes)
    if codes is None:
        timeline = read_timeline(np.arange(float(len(values))) if t is None else t, "t")
        bounds = np.array([0, len(values)])
    else:
        timeline, bounds = _panel_timeline(t, codes)
    rows = series_on(timeline, read_only(values), has_missing, None, inputs)
    if rows.has_repeats and not times_given and 3 * np.count_nonzero(rows.gaps) < 2 * len(values):
        raise ValueError(
            "y's dates repeat as if it held several series; say which each row belongs to with "
            "by=, or pass t=y.index if they are repeated measurements of one"
        )
    return Panel(rows, bounds, labels)


def _split_levels(index: Any, by: Any, times_given: bool) -> tuple[Any, Any]:
    """Return the level of a MultiIndex that holds the times, and the labels of the series."""
    levels = list(range(index.nlevels))
    if isinstance(by, str) and by in index.names:
        levels.remove(index.names.index(by))
        by = index.get_level_values(by)
    dated = [level for level in levels if _holds_dates(index.levels[level])]
    if len(dated) == 1 and by is None:
        by = index.droplevel(dated).to_flat_index()
        by = None if times_given and by.nunique() == 1 else by
    if times_given:
        return None, by
    if len(dated) != 1 and len(levels) != 1:
        raise TypeError(
            "y has a MultiIndex, and no one level of it holds the dates; pass the times as t, "
            "and the series that each row belongs to as by"
        )
    return index.get_level_values((dated or levels)[0]), by


def _holds_dates(index: Any) -> bool:
    index = getattr(index, "categories", index)
    return index.dtype.kind in "Mm" or index.inferred_type.startswith(("date", "timed", "period"))


def _dates_in(index: Any) -> Any:
    """Return an index's dates, or None if it holds numbers."""
    if hasattr(index, "categories"):
        index = index.astype(index.categories.dtype)
    if index.inferred_type == "string":
        raise TypeError(
            "y is indexed by text; convert it with pandas.to_datetime, or pass the times as t"
        )
    return index if _holds_dates(index) else None


def _require_rising(index: Any, codes: Array | None) -> None:
    """Refuse to count rows whose index puts them in another order, or starts again."""
    parts = [index]
    if codes is not None and not (index.is_monotonic_increasing and index.is_unique):
        order, ends = codes.argsort(kind="stable"), np.bincount(codes).cumsum()
        parts = [index[order[first:stop]] for first, stop in pairwise([0, *ends])]
    if not all(part.is_monotonic_increasing and part.is_unique for part in parts):
        named = f" {index.name!r}" if index.name is not None else ""
        raise ValueError(
            f"y's index{named} does not rise from row to row, which leaves the order of time in "
            "doubt; pass t=y.index if it holds the times, by= if y holds several series, or "
            "y.reset_index(drop=True) if the rows are in order"
        )


def _number_series(by: Any) -> tuple[Array, Array]:
    """Return each row's place among the sorted labels, and those labels."""
    text, runs = getattr(by, "array", by), None
    # Rows come in runs, as a rule, and Arrow compares text several times as fast as it encodes it.
    is_arrow = getattr(getattr(by, "dtype", None), "storage", None) == "pyarrow"
    if is_arrow and len(text) > 1 and not text.isna().any() and text[0] == text[1]:
        runs = np.flatnonzero(np.r_[True, np.asarray(text[1:] != text[:-1], bool), True])
    codes, keys = as_keys(by if runs is None else text.take(runs[:-1]), "by")
    used = np.flatnonzero(np.bincount(codes))
    used, places = used[keys[used].argsort()], np.empty(len(keys), np.min_scalar_type(len(used)))
    places[used] = np.arange(len(used))
    return places.take(codes) if runs is None else places[codes].repeat(np.diff(runs)), keys[used]


def _panel_timeline(t: Any, codes: Array) -> tuple[Timeline, Array]:
    """Return the times by series and then in order, and the bounds of the series."""
    order = codes.argsort(kind="stable") if (codes[1:] < codes[:-1]).any() else None
    bounds = take(codes, order).searchsorted(np.arange(int(codes.max()) + 2))
    if t is None:
        clock = Clock()
        floats = stamps = np.arange(float(len(codes))) - bounds[:-1].repeat(np.diff(bounds))
    else:
        times = read_times(t, "t")
        require_same_length(t=times.values, y=codes)
        clock = Clock.of(times, "t")
        given = clock.floats(times, "t")
        floats = take(given, order)
        rising = floats[1:] >= floats[:-1]
        rising[bounds[1:-1] - 1] = True
        require_moderate(given, given.min(), given.max(), "t")
        if not rising.all():
            order = given.argsort()
            order = order[codes[order].argsort(kind="stable")]
            floats = given[order]
            if (floats[1:] == floats[:-1]).any():
                order = np.lexsort((given, codes))  # Only this slower sort keeps ties in order.
        stamps = take(times.values, order)
        if clock.kind != "numbers":  # Each series counts days from its own first.
            floats -= floats[bounds[:-1]].repeat(np.diff(bounds))

    floats, gaps = read_only(floats), np.empty(len(floats) + 1)
    measure_gaps(floats, gaps)
    gaps[bounds] = np.inf
    return Timeline(clock, stamps, floats, gaps, not gaps.all(), order), bounds


def with_zone(times: Array, clock: Clock) -> Any:
    """Return a copy of some of a series' times, as a pandas index if they have a zone."""
    return times.copy() if clock.zone is None else as_index(times, clock)


def as_index(times: Array, clock: Clock) -> Any:
    """Return a copy of some of a series' times as a pandas index, in their zone."""
    import pandas as pd

    index = pd.Index(times, copy=True)
    return index if clock.zone is None else index.tz_localize("UTC").tz_convert(clock.zone)
