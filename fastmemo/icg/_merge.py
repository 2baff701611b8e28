"""Joining the runs of a job array into one ensemble."""

import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fastmemo.icg._records import add_records, new_records, record_layout
from fastmemo.icg._run import Run, first_difference, require_room
from fastmemo.icg._runfile import load
from fastmemo.kernels.icg import State

_SHARED = (
    "game",
    "seed",
    "stream_version",
    "observe",
    "total_steps",
    "steps",
    "times",
    "pending_times",
)


def merge(runs: Iterable[Run | str | os.PathLike[str]]) -> Run:
    """Return the run that one call of `simulate` over all these replicas would have given.

    Parameters
    ----------
    runs
        Runs or run files, in any order, that differ only in their replicas. There may be gaps
        between their replica numbers.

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
    _require_one_ensemble(parts, names)

    first = parts[0]
    replica_ids = np.concatenate([part.replica_ids for part in parts])
    order = replica_ids.argsort()
    replica_ids = replica_ids[order]
    if len(shared := replica_ids[1:][replica_ids[1:] == replica_ids[:-1]]):
        pairs = zip(names, parts, strict=True)
        one, other, *_ = (name for name, part in pairs if shared[0] in part.replica_ids)
        raise ValueError(
            f"{one} and {other} overlap: both hold replica {shared[0]}; "
            "give each job its own first_replica"
        )

    shape = len(replica_ids), len(first.times)
    require_room(first.game, first.observe, *shape)
    records = new_records(record_layout(first.observe, *shape, first.game.sites))
    for part in parts:
        add_records(records, part._records, replica_ids.searchsorted(part.replica_ids), slice(None))
    states = zip(*(part._state for part in parts), strict=True)
    start = first.start
    if start.ndim == 2:
        start = np.concatenate([part.start for part in parts])[order]
    return replace(
        first,
        replica_ids=replica_ids,
        start=start,
        _state=State(*(np.concatenate(arrays)[order] for arrays in states)),
        _records=records,
    )


def _require_one_ensemble(parts: list[Run], names: list[str]) -> None:
    first = parts[0]
    for part, name in zip(parts, names, strict=True):
        each_has_a_start = first.start.ndim == part.start.ndim == 2
        compared = _SHARED if each_has_a_start else (*_SHARED, "start")
        if difference := first_difference(first, part, compared):
            remedy = "" if first.finished and part.finished else "; finish both with resume first"
            raise ValueError(f"{names[0]} and {name} differ in {difference}{remedy}")
