"""Playing replicas until they reach some widths."""

import os

import numpy as np
from numpy.typing import ArrayLike

from fastmemo.icg._game import Game, as_game, as_steps
from fastmemo.icg._observables import Levels
from fastmemo.icg._passage import FirstPassage, passage_of
from fastmemo.icg._rounds import Workers
from fastmemo.icg._schedule import Schedule
from fastmemo.icg._simulate import play
from fastmemo.icg._starts import Start


def first_passage(
    game: Game,
    widths: ArrayLike,
    *,
    max_steps: float,
    replicas: int | None = None,
    first_replica: int | None = None,
    start: Start = None,
    seed: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 30.0,
    max_time: float | None = None,
    executor: Workers | None = None,
    progress: bool | None = None,
) -> FirstPassage:
    """Return the first step after which each replica's width is at least each of ``widths``.

    Every step is looked at. The trajectories are those of `simulate`, and a replica stops once it
    has reached the highest level.

    Parameters
    ----------
    game
        What to play.
    widths
        A level, or a list of them. One that the start already meets is reached at step 0.
    max_steps
        The step at which replicas that have not arrived give up.
    replicas, first_replica, start, seed, max_time, executor, progress
        As in `simulate`.
    checkpoint, checkpoint_every
        As in `simulate`. `load`, `merge` and `resume` take the file, and `Run.first_passage` then
        gives this result. `resume` can raise ``max_steps``.

    Returns
    -------
    FirstPassage
        ``steps`` and ``reached``, both ``[replica, level]``, and each level's ``mean`` and ``se``.

    Examples
    --------
    >>> result = first_passage(Game(30, 5), [4, 20], max_steps=1e6, replicas=100, seed=1)
    >>> bool(result.reached.all()), float(result.mean[0])
    (True, 0.0)
    """
    levels = Levels(widths)
    run = play(
        game,
        as_steps(max_steps, as_game(game), name="max_steps"),
        Schedule(np.empty(0, np.int64), None),
        (levels,),
        replicas=replicas,
        first_replica=first_replica,
        start=start,
        seed=seed,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
        max_time=max_time,
        executor=executor,
        progress=progress,
    )
    return passage_of(run, levels)
