"""The exact distribution of the width, once a game has forgotten its start."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.icg._game import Game, as_game
from fastmemo.icg._tables import as_frame
from fastmemo.special import logsumexp, softmax

if TYPE_CHECKING:
    import pandas

MAX_TERMS = 10**10

_TERMS_PER_TASK = 2**17
_COLDEST = 1e4  # Past this, float64 sees the ground states and nothing else.


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """Each possible width, its probability, their mean, and the mean energy."""

    widths: Array
    probability: Array
    mean_width: float
    mean_energy: float

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas frame with a row for each width."""
        return as_frame({"width": self.widths, "probability": self.probability})

    def __repr__(self) -> str:
        return (
            f"<Equilibrium: mean width {self.mean_width:.6g}, mean energy {self.mean_energy:.6g}>"
        )


def equilibrium(game: Game) -> Equilibrium:
    """Return the Boltzmann distribution of the width, which both dynamics settle into.

    A lattice of width k fits in ``M - k`` places, and has ``h = k + 1 - N`` empty sites in the
    ``N - 1`` gaps between its particles. If j of those gaps are open, its energy is ``N - 1 - j``,
    and there are ``C(N - 1, j) C(h - 1, j - 1)`` such lattices. At ``beta = 0`` the sum over j
    gives ``P(k) = (M - k) C(k - 1, N - 2) / C(M, N)``. On a ring every width fits in M places.

    Parameters
    ----------
    game
        A game with reflecting or periodic walls. Only a ring without temperature may have a bias.

    Returns
    -------
    Equilibrium
        The ``widths``, their ``probability``, the ``mean_width`` and the ``mean_energy``.

    Examples
    --------
    >>> equilibrium(Game(sites=5, particles=3)).probability
    array([0.3, 0.4, 0.3])
    """
    require_boltzmann(as_game(game), "equilibrium")
    if game.particles == 1:
        return Equilibrium(np.zeros(1, np.int64), np.ones(1), 0.0, 0.0)
    if game.beta and (terms := _thermal_terms(game)) > MAX_TERMS:
        raise ValueError(
            f"game is too large: with temperature its equilibrium is a sum of {terms:.2g} terms, "
            f"and the limit is {MAX_TERMS:.0e}"
        )
    require_memory(
        5 * 8 * (game.sites - game.particles), "the equilibrium of game", "use fewer sites"
    )

    widths = np.arange(game.particles - 1, game.sites, dtype=np.int64)
    log_weights = _thermal_log_weights(game) if game.beta else _log_counts(game, widths)
    if game.walls == "periodic":
        log_weights[-1] -= _clipped(game.beta)  # The widest lattice has a pair across the seam.
    else:
        log_weights += np.log(game.sites - widths)
    probability = softmax(log_weights)
    return Equilibrium(widths, probability, float((probability * widths).sum()), _mean_energy(game))


def _is_boltzmann(game: Game) -> bool:
    return game.walls != "sticky" and not (game.bias and (game.beta or game.walls != "periodic"))


def require_boltzmann(game: Game, purpose: str) -> None:
    """Refuse a game that does not settle into the Boltzmann distribution."""
    if not _is_boltzmann(game):
        raise ValueError(
            f"{purpose} needs a game with reflecting walls or periodic ones, and a bias only on a "
            f"ring without temperature; {game} does not settle into the Boltzmann distribution"
        )


def cluster_chances(game: Game, beta: float) -> Array:
    """Return the Boltzmann chance of 1, 2, ... clusters of particles. A site must be empty.

    With H empty sites, ``C(N - 1, c - 1) C(H + 1, c)`` lattices have c clusters on a line, and a
    multiple of ``C(N, c) C(H - 1, c - 1)`` on a ring. Their energy is ``N - c``.
    """
    places = game.sites - game.particles + (game.walls != "periodic")
    fewer = np.arange(1.0, min(game.particles, places))
    log_ratios = np.log((game.particles - fewer) * (places - fewer) / (fewer * (fewer + 1)))
    log_weights = np.append(0.0, np.cumsum(log_ratios + _clipped(beta)))
    weights = np.exp(log_weights - log_weights.max())  # `softmax` would take a second to compile.
    return weights / weights.sum()


def _mean_energy(game: Game) -> float:
    particles, sites = game.particles, game.sites
    if game.beta == 0 or particles == sites:
        return particles * (particles - 1) / (sites - (game.walls == "periodic"))
    chances = cluster_chances(game, game.beta)
    return float((chances * (particles - 1 - np.arange(len(chances)))).sum())


def _clipped(beta: float) -> float:
    return max(-_COLDEST, min(beta, _COLDEST))


def quick_mean_width(game: Game) -> float | None:
    """Return the equilibrium's mean width, unless it has none or that would take seconds."""
    if not _is_boltzmann(game):
        return None
    if game.walls == "periodic":  # All its gaps are alike.
        return game.sites * (game.particles - 1) / game.particles
    if game.beta == 0:
        return (game.particles - 1) * (game.sites + 1) / (game.particles + 1)
    is_quick = _thermal_terms(game) <= MAX_TERMS // 100 and game.sites <= 10**7
    return equilibrium(game).mean_width if is_quick else None


def _thermal_terms(game: Game) -> int:
    holes = game.sites - game.particles
    return holes * min(game.particles - 1, holes)


def _log_counts(game: Game, widths: Array) -> Array:
    """Return ``log C(k - 1, N - 2)`` relative to the widest k, near which the weight lies."""
    log_ratios = np.log1p((2 - game.particles) / widths[:-1])
    return np.append(np.cumsum(log_ratios[::-1])[::-1], 0.0)


def _thermal_log_weights(game: Game) -> Array:
    """Return the log of the Boltzmann weight of all lattices with h holes inside, for each h."""
    from scipy.special import gammaln

    gaps, holes = game.particles - 1, game.sites - game.particles
    beta = _clipped(game.beta)
    opened = np.arange(1, min(gaps, holes) + 1)
    # Energies count from the ground state, so that a large beta does not swamp the counts.
    ground = len(opened) if beta > 0 else 0
    by_opened = beta * (opened - ground) + gammaln(gaps + 1) - gammaln(gaps - opened + 1)
    by_opened -= gammaln(opened + 1) + gammaln(opened)
    # Row h - 1 holds log (h - j)! for each j, and infinity where j exceeds h.
    log_factorials = gammaln(np.arange(holes - 1, -len(opened), -1).clip(min=-1) + 1)
    log_weights = np.empty(holes + 1)
    log_weights[0] = -beta * ground
    if holes:
        rows = np.lib.stride_tricks.sliding_window_view(log_factorials, len(opened))[::-1]

        def sum_over_opened(part: slice) -> None:
            log_weights[1:][part] = logsumexp(by_opened - rows[part], axis=1) + rows[part, 0]

        thread_map(sum_over_opened, spans(holes, _TERMS_PER_TASK // len(opened) + 1))
    return log_weights
