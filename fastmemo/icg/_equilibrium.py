"""The exact distribution of the width, once a game has forgotten its start."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo.icg._game import Game, as_game
from fastmemo.icg._tables import as_frame
from fastmemo.kernels.icg import weight_ratios

if TYPE_CHECKING:
    import pandas

_COLDEST = 600.0  # Here float64 already sees only the ground states, and exp(beta) still fits it.
_UNDERFLOW = -746.0
_QUICK_SITES = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """The result of `equilibrium`.

    Attributes
    ----------
    widths, probability
        Each possible width, and its chance.
    mean_width, mean_energy
        The exact means.
    """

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
    require_memory(
        5 * 8 * (game.sites - game.particles), "the equilibrium of game", "use fewer sites"
    )

    widths = np.arange(game.particles - 1, game.sites, dtype=np.int64)
    # The sums start from the widest, near which the weight lies unless the ratios are near 1.
    log_weights = np.zeros(len(widths))
    if len(widths) > 1:
        np.cumsum(_log_ratios(game)[::-1], out=log_weights[-2::-1])
        log_weights *= -1
    if game.walls == "periodic":
        log_weights[-1] -= _clipped(game.beta)  # The widest lattice has a pair across the seam.
    probability = _normalised(log_weights, 1 if game.walls == "periodic" else game.sites - widths)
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
    return _group_chances(game.particles, places, beta)


def _group_chances(particles: int, places: int, beta: float) -> Array:
    fewer = np.arange(1.0, min(particles, places))
    log_ratios = np.log((particles - fewer) * (places - fewer) / (fewer * (fewer + 1)))
    return _normalised(np.append(0.0, np.cumsum(log_ratios + _clipped(beta))))


def _normalised(log_weights: Array, factors: Array | int = 1) -> Array:
    """Return chances in place of log weights. `softmax` would take seconds to compile."""
    log_weights -= log_weights.max()
    # Most of a long lattice's weights underflow, and exp is slow to find that.
    weights = np.exp(log_weights, out=log_weights, where=log_weights > _UNDERFLOW)
    np.maximum(weights, 0, out=weights)
    weights *= factors
    weights /= weights.sum()
    return weights


def _log_ratios(game: Game) -> Array:
    """Return the log of the factor by which each further empty site inside adds to the weight."""
    gaps, holes = game.particles - 1, game.sites - game.particles
    if game.beta == 0:
        excess = np.arange(1.0, holes + 1)
        return np.log1p(np.divide(gaps - 1, excess, out=excess), out=excess)
    # With j gaps open, one more empty site multiplies the lattices by h / (h - j + 1).
    chances = _group_chances(gaps, holes, game.beta)
    beyond = (chances * holes / (holes - np.arange(len(chances)))).sum()
    ratios = np.empty(holes)
    weight_ratios(gaps, math.exp(_clipped(game.beta)), beyond, ratios)
    return np.log(ratios, out=ratios)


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
    return equilibrium(game).mean_width if game.sites <= _QUICK_SITES else None
