"""The rules of a game."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from fastmemo._arrays import as_choice, as_count, as_real

MAX_SITES = 10**9
MAX_PARTICLES = 10**8
MAX_MOVES_PER_STEP = 10**7
MAX_MOVES_PER_RUN = 2**62

WALLS = ("reflecting", "sticky")
DYNAMICS = ("metropolis", "glauber")


@dataclass(frozen=True)
class Game:
    """An Ising-Conway game: ``particles`` on a line of ``sites``, at most one a site.

    A move picks a particle and a displacement of -1, 0 or +1, both uniformly. It is possible if
    that site exists and is empty. Zero and refused moves count like any other.

    Parameters
    ----------
    sites, particles
        The length of the lattice, and how many sites are occupied.
    walls
        ``"reflecting"`` lets a particle on an end site step back in. Under ``"sticky"`` it never
        moves again.
    moves
        The moves in one step.
    beta
        The inverse temperature. The energy is the number of adjacent occupied pairs, so a positive
        value is repulsive.
    dynamics
        A possible move is accepted with probability ``min(1, exp(-beta dE))`` under
        ``"metropolis"``, and ``1 / (1 + exp(beta dE))`` under ``"glauber"``.

    Examples
    --------
    >>> Game(1e3, 100, beta=2)
    Game(sites=1000, particles=100, walls='reflecting', moves=1, beta=2.0, dynamics='metropolis')
    """

    sites: int
    particles: int
    _: KW_ONLY
    walls: str = "reflecting"
    moves: int = 1
    beta: float = 0.0
    dynamics: str = "metropolis"

    def __post_init__(self) -> None:
        vars(self).update(
            sites=as_count(self.sites, "sites", minimum=1, maximum=MAX_SITES),
            particles=as_count(self.particles, "particles", minimum=1, maximum=MAX_PARTICLES),
            walls=as_choice(self.walls, "walls", WALLS),
            moves=as_count(self.moves, "moves", minimum=1, maximum=MAX_MOVES_PER_STEP),
            beta=as_real(self.beta, "beta"),
            dynamics=as_choice(self.dynamics, "dynamics", DYNAMICS),
        )
        if self.particles > self.sites:
            raise ValueError(
                f"particles must be at most sites, but {self.particles:,} particles "
                f"do not fit on {self.sites:,} sites"
            )


def as_game(game: Any) -> Game:
    """Check a ``game`` argument."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    return game


def as_steps(steps: Any, game: Game, *, minimum: int = 0) -> int:
    """Check a ``steps`` argument."""
    return as_count(steps, "steps", minimum=minimum, maximum=MAX_MOVES_PER_RUN // game.moves)
