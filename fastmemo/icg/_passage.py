"""The times at which replicas first reach some widths."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._ensemble import Ensemble
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays
from fastmemo.icg._observables import Levels
from fastmemo.icg._tables import as_frame, mean_and_se, provenance
from fastmemo.kernels.icg import NOT_YET

if TYPE_CHECKING:
    import pandas

_LEVELS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class FirstPassage:
    """The result of `first_passage`.

    Attributes
    ----------
    widths
        The levels, in the order given.
    steps, reached
        ``[replica, level]``: the first step after which the width was at least the level, and
        whether there was one. If not, ``steps`` is ``horizon``, as for any censored time.
    mean, se
        The mean of ``steps`` at each level, and its standard error. They are NaN unless every
        replica arrived, since the mean of those that did would be too low.
    horizon, finished
        The steps played, and whether those are all of ``max_steps``.
    game, seed, replica_ids
        As in a `Run`.
    """

    widths: Array
    steps: Array
    reached: Array
    mean: Array
    se: Array
    horizon: int
    finished: bool
    game: Game
    seed: int
    replica_ids: Array

    def to_dict(self) -> Arrays:
        """Return the columns of a table with a row for each replica and level."""
        replicas, levels = self.steps.shape
        return {
            "replica": self.replica_ids.repeat(levels),
            "width": np.tile(self.widths, replicas),
            "steps": self.steps.ravel(),
            "reached": self.reached.ravel(),
        } | provenance(self.game, self.seed, replicas, self.steps.size)

    def to_frame(self) -> pandas.DataFrame:
        """Return `to_dict` as a pandas frame."""
        return as_frame(self.to_dict())

    def __repr__(self) -> str:
        replicas, lines = len(self.steps), []
        rows = zip(self.widths, self.mean, self.se, self.reached.sum(axis=0), strict=True)
        for width, mean, se, count in rows:
            answer = f"{mean:,.1f}" + (f" ± {se:,.1f}" if replicas > 1 else "") + " steps"
            if count < replicas:
                answer = f"only {count:,} arrived within {self.horizon:,} steps"
            lines.append(f"  width {width:<6} {answer}")
        if len(lines) > _LEVELS_SHOWN:
            lines[_LEVELS_SHOWN // 2 : -_LEVELS_SHOWN // 2] = ["  ..."]
        ending = (
            f"  {replicas:,} replicas, seed {self.seed}{'' if self.finished else ', unfinished'}>"
        )
        return "\n".join(["<FirstPassage:", *lines, ending])


def passage_of(run: Ensemble, levels: Levels) -> FirstPassage:
    widths = levels.vector.copy()
    steps = run._state[levels.array][:, np.sort(widths).searchsorted(widths)]
    reached = steps != NOT_YET
    steps[~reached] = run.steps
    mean, se = np.where(reached.all(axis=0), mean_and_se(steps), np.nan)
    return FirstPassage(
        widths, steps, reached, mean, se,
        run.steps, run.finished, run.game, run.seed, run.replica_ids,
    )  # fmt: skip
