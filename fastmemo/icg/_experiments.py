"""The papers' two experiments: an intervention, and a scan of the temperature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_count, as_floats, as_vector, require_finite, require_memory
from fastmemo._threads import as_executor, spans
from fastmemo.icg._game import MAX_MOVES_PER_STEP, Game, as_game, as_steps
from fastmemo.icg._observables import AREA, WIDTH
from fastmemo.icg._rounds import Workers, finish, steps_bar
from fastmemo.icg._run import new_run
from fastmemo.icg._schedule import Schedule, as_schedule
from fastmemo.icg._starts import MAX_REPLICAS
from fastmemo.icg._streams import as_seed
from fastmemo.icg._tables import as_frame

if TYPE_CHECKING:
    import pandas

_WIDTHS_AT_A_TIME = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class CausalEffect:
    """The result of `causal_effect`.

    Attributes
    ----------
    times
        The steps recorded.
    treated, control
        The mean width at each, with ``moves`` moves a step and with one.
    effect, se
        Their difference, and its standard error.
    game, moves, seed
        As given, or drawn.
    """

    game: Game
    moves: int
    seed: int
    times: Array
    effect: Array
    se: Array
    treated: Array
    control: Array

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas frame with a row for each time."""
        names = ("effect", "se", "treated", "control")
        return as_frame({"step": self.times} | {name: getattr(self, name) for name in names})

    def __repr__(self) -> str:
        return (
            f"<CausalEffect of {self.moves} moves a step: {self.effect[-1]:.4g} ± "
            f"{self.se[-1]:.2g} at step {self.times[-1]:,}, seed {self.seed}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class EntropyProduction:
    """The result of `entropy_production`.

    Attributes
    ----------
    production, se
        The summed width at each beta, relative to that at the first, and its standard error.
    game, betas, seed
        As given, or drawn.
    """

    game: Game
    seed: int
    betas: Array
    production: Array
    se: Array

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas frame with a row for each beta."""
        return as_frame({"beta": self.betas, "production": self.production, "se": self.se})

    def __repr__(self) -> str:
        rows = zip(self.betas, self.production, self.se, strict=True)
        lines = [f"  beta {beta:<6g} {value:.4f} ± {se:.4f}" for beta, value, se in rows]
        return "\n".join(["<EntropyProduction:", *lines, f"  seed {self.seed}>"])


def causal_effect(
    game: Game,
    steps: float,
    *,
    moves: int = 2,
    replicas: int = 100,
    seed: int | None = None,
    every: float | None = None,
    times: ArrayLike | None = None,
    executor: Workers | None = None,
    progress: bool | None = None,
) -> CausalEffect:
    """Return how much wider the game is with ``moves`` moves a step than with one.

    A replica with m moves a step is the same replica on a faster clock, so the effect is the mean
    of ``k(m t) - k(t)``. Each replica is its own control, which makes the error smaller.

    Parameters
    ----------
    game
        The control: a game with one move a step.
    moves
        The moves a step under the intervention.
    steps, replicas, seed, every, times, executor, progress
        As in `simulate`. There must be at least two replicas.

    Returns
    -------
    CausalEffect
        The ``effect`` and its ``se`` at each of ``times``.

    Examples
    --------
    >>> result = causal_effect(Game(800, 500), 6e5, seed=1)
    >>> bool(abs(result.effect[-1] - 25) < 5 * result.se[-1])
    True
    """
    if as_game(game).moves != 1:
        raise ValueError("game is the control, so it must have one move a step; pass moves= here")
    moves = as_count(moves, "moves", minimum=1, maximum=MAX_MOVES_PER_STEP)
    total_steps = as_steps(steps, replace(game, moves=moves))
    times = as_schedule(total_steps, every, times).times
    replicas = as_count(replicas, "replicas", minimum=2, maximum=MAX_REPLICAS)
    seed, executor = as_seed(seed), as_executor(executor)

    both = np.union1d(times, moves * times)
    early, late = both.searchsorted(times), both.searchsorted(moves * times)
    control, treated, squares = np.zeros((3, len(times)))
    with steps_bar(progress, replicas, int(both[-1])) as bar:
        for part in spans(replicas, max(_WIDTHS_AT_A_TIME // len(both), 2)):
            run = new_run(
                game,
                int(both[-1]),
                Schedule(both, None),
                (WIDTH,),
                seed=seed,
                replicas=part.stop - part.start,
                first_replica=part.start,
            )
            widths = finish(run, executor, bar).observed["width"]
            before, after = widths[:, early], widths[:, late]
            control += before.sum(axis=0)
            treated += after.sum(axis=0)
            squares += np.square(after - before).sum(axis=0)
    effect = (treated - control) / replicas
    se = np.sqrt((squares / replicas - effect**2).clip(min=0) / (replicas - 1))
    return CausalEffect(
        game, moves, seed, times, effect, se, treated / replicas, control / replicas
    )


def entropy_production(
    game: Game,
    betas: ArrayLike,
    steps: float,
    *,
    replicas: int = 100,
    seed: int | None = None,
    executor: Workers | None = None,
    progress: bool | None = None,
) -> EntropyProduction:
    """Return the mean width summed over steps 1 to ``steps``, relative to that at ``betas[0]``.

    Every beta is played with the same seed, and the standard error is that of a ratio of paired
    means. Memory does not grow with ``steps``.

    Parameters
    ----------
    game
        The game, whose own ``beta`` is replaced by each of ``betas``.
    betas
        The inverse temperatures. The first is the reference.
    steps, replicas, seed, executor, progress
        As in `simulate`. There must be at least two replicas.

    Returns
    -------
    EntropyProduction
        The ``production`` and its ``se`` at each of ``betas``.

    Examples
    --------
    >>> game = Game(40, 10, walls="sticky", dynamics="glauber")
    >>> entropy_production(game, [0.01, 10], 8000, replicas=2000, seed=1).production.round(1)
    array([1. , 1.2])
    """
    if as_game(game).particles < 2:
        raise ValueError("game must have at least two particles: one alone has no width")
    betas = as_vector(np.atleast_1d(as_floats(betas, "betas")), "betas").copy()
    require_finite(betas, "betas")
    if not len(betas):
        raise ValueError("betas must hold at least one value")
    total_steps = as_steps(steps, game, minimum=1)
    as_count(total_steps * game.sites, "steps times sites")  # The sums are 64-bit integers.
    replicas = as_count(replicas, "replicas", minimum=2, maximum=MAX_REPLICAS)
    require_memory(24 * len(betas) * replicas, "betas times replicas", "use fewer of either")
    seed, executor = as_seed(seed), as_executor(executor)

    no_records = Schedule(np.empty(0, np.int64), None)
    areas = np.empty((len(betas), replicas))
    with steps_bar(progress, len(betas) * replicas, total_steps) as bar:
        for area, beta in zip(areas, betas, strict=True):
            heated = replace(game, beta=beta)
            run = new_run(heated, total_steps, no_records, (AREA,), seed=seed, replicas=replicas)
            area[:] = finish(run, executor, bar)._state[AREA.array]
    means = areas.mean(axis=1)
    production = means / means[0]
    residuals = areas - production[:, None] * areas[0]
    se = residuals.std(axis=1, ddof=1) / (means[0] * np.sqrt(replicas))
    return EntropyProduction(game, seed, betas, production, se)
