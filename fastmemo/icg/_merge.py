"""Joining the runs of a job array into one ensemble."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._ensemble import first_difference
from fastmemo.icg._layouts import zeros
from fastmemo.icg._records import add_records, record_layout, records_at, require_room
from fastmemo.icg._run import Run, load

_SHARED = ("game", "seed", "branch", "stream_version", "observables", "total_steps", "steps")


def merge(runs: Iterable[Run | str | os.PathLike[str]]) -> Run:
    """Return the run that one call of `simulate` over all these replicas would have given.

    Parameters
    ----------
    runs
        Runs or run files, in any order, that differ only in their replicas. There may be gaps
        between their replica numbers.

    Returns
    -------
    Run
        All their replicas, in order. It can be saved and resumed. Jobs that were extended in
        different stages keep the times that they share, with a warning if all of them lose some.

    Raises
    ------
    ValueError
        If two runs share a replica, or differ in anything else.

    Examples
    --------
    >>> from fastmemo.icg import Game, simulate
    >>> jobs = [simulate(Game(9, 3), 100, replicas=2, first_replica=k, seed=1) for k in (2, 0)]
    >>> merge(jobs).replica_ids
    array([0, 1, 2, 3])
    """
    if isinstance(runs, str) or not isinstance(runs, Iterable):
        raise TypeError(f"runs must be a list of runs or paths, not {type(runs).__name__}")
    parts: list[Run] = []
    names: list[str] = []
    for index, item in enumerate(runs):
        if not isinstance(item, (Run, str, os.PathLike)):
            raise TypeError(f"runs must hold runs or paths, not {type(item).__name__}")
        parts.append(item if isinstance(item, Run) else load(item))
        names.append(f"runs[{index}]" if isinstance(item, Run) else os.fspath(item))
    if not parts:
        raise ValueError("runs must hold at least one run")
    if len(parts) == 1:
        return parts[0]
    if len({part.stream_version for part in parts}) > 1:
        parts = [part._on_current_stream(name) for part, name in zip(parts, names, strict=True)]
    _require_one_ensemble(parts, names)

    first = parts[0]
    order = np.concatenate([part.replica_ids for part in parts]).argsort()

    def joined(rows: list[Array]) -> Array:
        return np.concatenate(rows)[order]

    replica_ids = joined([part.replica_ids for part in parts])
    if len(shared := replica_ids[1:][replica_ids[1:] == replica_ids[:-1]]):
        pairs = zip(names, parts, strict=True)
        one, other, *_ = (name for name, part in pairs if shared[0] in part.replica_ids)
        raise ValueError(
            f"{one} and {other} overlap: both hold replica {shared[0]}; "
            "give each job its own first_replica"
        )

    times = reduce(_common, [part.times for part in parts])
    if len(times) < (fewest := min(len(part.times) for part in parts)):
        warnings.warn(
            f"the runs differ in times: each has {fewest:,} records or more, and the merge keeps "
            f"the {len(times):,} that they share",
            stacklevel=2,
        )
    shape = len(replica_ids), len(times)
    require_room(first.game, first.observables, *shape)
    records = zeros(record_layout(first.game, first.observables, *shape))
    for part in parts:
        rows = replica_ids.searchsorted(part.replica_ids)
        columns = np.s_[:] if np.array_equal(part.times, times) else part.times.searchsorted(times)
        kept = records_at(first.observables, part._records, columns)
        add_records(first.observables, records, kept, rows, slice(None))
    state = {name: joined([part._state[name] for part in parts]) for name in first._state}
    return replace(
        first,
        replica_ids=replica_ids,
        start=joined([part.start for part in parts]) if first.start.ndim == 2 else first.start,
        times=times,
        pending_times=reduce(_common, [part.pending_times for part in parts]),
        stream_since=max(part.stream_since for part in parts),
        _state=state,
        _records=records,
    )


def _common(times: Array, others: Array) -> Array:
    return times[np.isin(times, others)]


def _require_one_ensemble(parts: list[Run], names: list[str]) -> None:
    first = parts[0]
    for part, name in zip(parts, names, strict=True):
        each_has_a_start = first.start.ndim == part.start.ndim == 2
        compared: tuple[str, ...] = _SHARED if each_has_a_start else (*_SHARED, "start")
        if first.every != part.every and (first.fixed_stride or part.fixed_stride):
            compared += ("times", "pending_times")  # No extension explains another chosen stride.
        if difference := first_difference(first, part, compared):
            remedy = "" if first.finished and part.finished else "; finish both with resume first"
            raise ValueError(f"{names[0]} and {name} differ in {difference}{remedy}")
