"""A run as its user sees it, new or loaded."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array, as_choice
from fastmemo.icg._averages import TimeAverage, time_average
from fastmemo.icg._engine import engine_of
from fastmemo.icg._ensemble import Ensemble, seeded
from fastmemo.icg._equilibrium import quick_mean_width
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, frozen, zeros
from fastmemo.icg._observables import Levels
from fastmemo.icg._passage import FirstPassage, passage_of
from fastmemo.icg._records import (
    Observables,
    record_layout,
    records_at,
    require_room,
    shared_state_layout,
)
from fastmemo.icg._runfile import read, save
from fastmemo.icg._schedule import Schedule
from fastmemo.icg._starts import as_numbering, as_start
from fastmemo.icg._streams import stream_key
from fastmemo.icg._tables import as_frame, mean_and_se, provenance

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Run(Ensemble):
    """The result of `simulate`. Its arrays are read-only, and None if they were not observed.

    Attributes
    ----------
    game, seed, observables
        As given to `simulate`, or drawn by it.
    branch
        Which of the seed's families of streams it uses: 0, unless it started from another run.
    replica_ids
        The number of each replica. With the seed and the branch, it fixes that replica's stream.
    start
        The positions at step 0: one row for all replicas, or one for each.
    steps, total_steps
        The steps done so far, and those planned.
    times, pending_times
        The steps recorded so far, and those still to be.
    every, fixed_stride
        The stride of the schedule, or None if it was given as ``times``, and whether the user
        chose it.
    stream_version, stream_since
        Which version of the engine's random stream the run follows, and from which step.
    """

    @cached_property
    def observed(self) -> Mapping[str, Array]:
        """Each observable by name, ``[replica, time, ...]``. The density has no replica axis."""
        timed = (each for each in self.observables if each.reduction != "running")
        return _Observed({each.name: each for each in timed}, self._records, self.replicas)

    @property
    def width(self) -> Array | None:
        """The last particle's position minus the first's, ``[replica, time]``."""
        return self.observed.get("width")

    @property
    def energy(self) -> Array | None:
        """The number of adjacent occupied pairs, ``[replica, time]``."""
        return self.observed.get("energy")

    @property
    def lattice(self) -> Array | None:
        """1 where a site is occupied, ``[replica, time, site]``."""
        return self.observed.get("lattice")

    @property
    def density(self) -> Array | None:
        """The share of replicas in which a site is occupied, ``[time, site]``."""
        return self.observed.get("density")

    @property
    def occupancy(self) -> Array | None:
        """The counts of replicas behind `density`, which take no further memory."""
        return frozen(self._records["occupancy"]) if "density" in self.observe else None

    @cached_property
    def sweeps(self) -> Array:
        """`times` on the clock that all games share. A sweep is ``3 N`` sequential moves."""
        return frozen(self.times * engine_of(self.game).sweeps_per_step)

    @cached_property
    def mean_width(self) -> Array:
        """The mean of the width over replicas, at each time."""
        return frozen(self._records["width_moments"][:, 0] / self.replicas)

    @cached_property
    def width_se(self) -> Array:
        """The standard error of `mean_width`. With one replica it is NaN."""
        count = self.replicas
        if count == 1:
            return frozen(np.full(len(self.times), np.nan))
        total, squares = self._records["width_moments"].T
        # Centring on a whole number is exact, even if the sum of squares has wrapped around.
        centre, rest = np.divmod(total, count)
        scatter = (squares - centre * (total + rest)) - rest * (rest / count)
        return frozen(np.sqrt(scatter / (count * (count - 1.0))))

    @cached_property
    def entropy(self) -> Array:
        """``mean_width * ln 2``, in nats: a width of k spans an ensemble of 2**k states."""
        return frozen(self.mean_width * math.log(2))

    @property
    def equilibrium_width(self) -> float | None:
        """The mean width in `equilibrium`, unless there is none or it would take seconds."""
        return quick_mean_width(self.game)

    @property
    def first_passage(self) -> FirstPassage | None:
        """The result, if this run was loaded, merged or resumed from `first_passage`'s file."""
        watched = [each for each in self.observables if isinstance(each, Levels)]
        return passage_of(self, watched[0]) if watched else None

    def time_average(self, name: str = "width", *, discard: float | None = None) -> TimeAverage:
        """Average an observable over time and replicas, with an error that allows for memory.

        Parameters
        ----------
        name
            A key of `observed`, or ``"width"``, whose mean is always kept.
        discard
            Leave out the records before this step. By default, those of the initial transient.

        Returns
        -------
        TimeAverage
            The ``mean``, its ``se`` and the ``autocorrelation_time`` in steps. If the run is too
            short for these, it says so, and there is a warning.

        Examples
        --------
        >>> from fastmemo import icg
        >>> average = icg.simulate(icg.Game(20, 5), 1e6, seed=1).time_average()
        >>> bool(abs(average.mean - 14) < 3 * average.se < 0.5)
        True
        """
        as_choice(name, "name", dict.fromkeys(["width", *self.observed]))
        values = self.observed.get(name, self.mean_width)
        is_of_each = any(it.name == name and it.reduction == "each" for it in self.observables)
        return time_average(name, self.times, values if is_of_each else values[None], discard)

    def to_dict(self, *, final: bool = False) -> Arrays:
        """Return the columns of a table with a row for each record.

        Parameters
        ----------
        final
            Keep only the last record.

        Returns
        -------
        dict
            ``step``, ``mean_width``, ``width_se`` and ``entropy``; ``mean_x`` and ``x_se`` for each
            other number that is observed; ``sweeps``; the game's fields, ``replicas`` and ``seed``.

        Examples
        --------
        >>> from fastmemo import icg
        >>> icg.simulate(icg.Game(20, 5), 30, every=15).to_dict()["sweeps"]
        array([0., 1., 2.])
        """
        run = self
        if final:
            last = records_at(self.observables, self._records, np.s_[-1:])
            run = replace(self, times=self.times[-1:], _records=last)
        columns = {"step": run.times}
        columns |= {name: getattr(run, name) for name in ("mean_width", "width_se", "entropy")}
        for each in run.observables:
            if each.reduction == "each" and each.name != "width":
                values = np.atleast_3d(run.observed[each.name])
                for index, label in enumerate(each._labels(run.game)):
                    columns[f"mean_{label}"], columns[f"{label}_se"] = mean_and_se(
                        values[..., index]
                    )
        columns["sweeps"] = run.sweeps
        return columns | provenance(run.game, run.seed, run.replicas, len(run.times))

    def to_frame(self, *, final: bool = False) -> pandas.DataFrame:
        """Return `to_dict` as a table.

        Parameters
        ----------
        final
            Keep only the last record.

        Returns
        -------
        pandas.DataFrame
        """
        return as_frame(self.to_dict(final=final))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a run file. Only a new file, or an earlier stage of this run, is written to.

        Parameters
        ----------
        path
            The file. No suffix is added.

        Raises
        ------
        RunFileError
            If the file holds anything else, or is being written by a running simulation.
        """
        save(self, path)

    def __repr__(self) -> str:
        answer = ""
        if passage := self.first_passage:
            arrived = passage.reached.all(axis=1).sum()
            answer = f"{arrived:,} replicas have reached width {passage.widths.max():,}; "
        elif len(self.times):
            error = f" ± {self.width_se[-1]:.2g}" if self.replicas > 1 else ""
            answer = f"width {self.mean_width[-1]:.6g}{error} at step {self.times[-1]:,}; "
        steps = f"{self.steps:,}" + ("" if self.finished else f" of {self.total_steps:,}")
        return (
            f"<Run: {answer}{self.game}, {steps} steps, {self.replicas:,} replicas, "
            f"{len(self.times):,} records, seed {self.seed}>"
        )


class _Observed(Mapping[str, Array]):
    """A run's records by name. A sum over replicas becomes a mean when it is first asked for."""

    def __init__(self, observables: dict[str, Any], records: Arrays, replicas: int) -> None:
        self._observables, self._records, self._replicas = observables, records, replicas
        self._means: Arrays = {}

    def __getitem__(self, name: str) -> Array:
        each = self._observables[name]
        if each.reduction == "sum" and name not in self._means:
            self._means[name] = self._records[each.array] / self._replicas
        return frozen(self._means.get(name, self._records[each.array]))

    def __iter__(self) -> Any:
        return iter(self._observables)

    def __len__(self) -> int:
        return len(self._observables)

    def __repr__(self) -> str:
        return f"<observed: {', '.join(self)}>"


def load(path: str | os.PathLike[str]) -> Run:
    """Read a run file, finished or not. It is safe to do so while the run is being written.

    Parameters
    ----------
    path
        A file from this or any earlier version of fastmemo.

    Returns
    -------
    Run
        The run as it was saved, but for the functions of its `Custom` observables.

    Raises
    ------
    RunFileError
        If the file is truncated or damaged, not a run file, inconsistent, or needs a newer version.
    OSError, MemoryError
        If it cannot be read, or does not fit in memory. The file itself may be sound.

    Examples
    --------
    >>> import tempfile
    >>> from fastmemo import icg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     icg.simulate(icg.Game(9, 3), 100).save(f"{folder}/run.npz")
    ...     icg.load(f"{folder}/run.npz").steps
    100
    """
    return Run(**vars(read(path)))


def new_run(
    game: Game,
    steps: int,
    schedule: Schedule,
    observables: Observables,
    *,
    seed: int,
    replicas: Any,
    first_replica: Any = None,
    start: Any = None,
) -> Run:
    """Check the last three arguments, and return a run that has yet to take a step or a record."""
    numbering = as_numbering(replicas, first_replica, start)
    require_room(game, observables, numbering.replicas, len(schedule.times))
    replica_ids = numbering.ids
    positions, branch = as_start(start, game, seed, replica_ids)

    state = zeros(shared_state_layout(game, observables, len(replica_ids)))
    state["positions"][:] = positions
    for each in observables:
        if each.reduction == "running":
            state[each.array][:] = each.initial
    return Run(
        game=game,
        seed=seed,
        branch=branch,
        observables=observables,
        replica_ids=replica_ids,
        start=positions,
        steps=0,
        total_steps=steps,
        times=schedule.times[:0],
        pending_times=schedule.times,
        every=schedule.every,
        fixed_stride=schedule.fixed,
        stream_version=engine_of(game).stream_version,
        stream_since=0,
        _state=seeded(
            game, state, stream_key(seed, branch), replica_ids, np.zeros_like(replica_ids)
        ),
        _records=zeros(record_layout(game, observables, len(replica_ids), 0)),
    )
