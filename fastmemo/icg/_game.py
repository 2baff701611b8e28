"""The rules of a game."""

import decimal
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, get_args

import numpy as np

from fastmemo._arrays import as_choice, as_count, as_real

MAX_SITES = 10**9
MAX_PARTICLES = 10**8
MAX_MOVES_PER_STEP = 10**7
MAX_MOVES_PER_RUN = 2**62
MAX_BONDS_PER_STEP = 10**10  # of the parallel update. Ctrl-C waits for a step to end.

Walls = Literal["reflecting", "sticky", "periodic"]
Dynamics = Literal["metropolis", "glauber"]
Update = Literal["sequential", "parallel"]

CHOICES = {"walls": get_args(Walls), "dynamics": get_args(Dynamics), "update": get_args(Update)}

_COLDEST = 100.0  # exp(-100) is already far below an engine's smallest chance, 2**-64


@dataclass(frozen=True, repr=False)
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
        moves again. ``"periodic"`` joins the last site to the first, for the energy too.
    moves
        The moves in one step, or its sweeps under the parallel update.
    beta
        The inverse temperature. The energy is the number of adjacent occupied pairs, so a positive
        value is repulsive.
    dynamics
        A possible move is accepted with probability ``min(1, exp(-beta dE))`` under
        ``"metropolis"``, and ``1 / (1 + exp(beta dE))`` under ``"glauber"``.
    bias
        From -1 to 1. The displacements -1, 0 and +1 have chances ``(1 - bias) / 3``, ``1 / 3`` and
        ``(1 + bias) / 3``. At 1 this is the totally asymmetric exclusion process.
    update
        The order of the moves. ``"sequential"`` makes one after another. ``"parallel"`` sweeps
        the bonds, and proposes a move across each with probability 1/2. It has the same
        equilibrium and is far faster, but takes no bias and no ring. A sweep spreads particles
        about as far as ``3 * particles`` sequential moves do.

    Examples
    --------
    >>> Game(1e3, 100, beta=2)
    Game(sites=1000, particles=100, beta=2.0)
    """

    sites: int
    particles: int
    _: KW_ONLY
    walls: Walls = "reflecting"
    moves: int = 1
    beta: float = 0.0
    dynamics: Dynamics = "metropolis"
    bias: float = 0.0
    update: Update = "sequential"

    def __post_init__(self) -> None:
        vars(self).update(
            sites=as_count(self.sites, "sites", minimum=1, maximum=MAX_SITES),
            particles=as_count(self.particles, "particles", minimum=1, maximum=MAX_PARTICLES),
            moves=as_count(self.moves, "moves", minimum=1, maximum=MAX_MOVES_PER_STEP),
            beta=as_real(self.beta, "beta"),
            bias=as_real(self.bias, "bias", low=-1, high=1),
        )
        for name, choices in CHOICES.items():
            vars(self)[name] = str(as_choice(getattr(self, name), name, choices))
        if self.walls == "periodic" and self.sites < 3:
            raise ValueError(f"sites must be at least 3 with periodic walls, not {self.sites}")
        if self.particles > self.sites:
            raise ValueError(
                f"particles must be at most sites, but {self.particles:,} particles "
                f"do not fit on {self.sites:,} sites"
            )
        if self.update == "parallel":
            self._require_parallel_rules()

    def _require_parallel_rules(self) -> None:
        if self.bias or self.walls == "periodic":
            rule = "a bias" if self.bias else "periodic walls"
            raise ValueError(f"update='parallel' cannot play {rule}; use update='sequential'")
        if self.moves * self.sites > MAX_BONDS_PER_STEP:
            raise ValueError(
                f"moves must be at most {MAX_BONDS_PER_STEP // self.sites:,} on {self.sites:,} "
                "sites with update='parallel', where each is a sweep; take more steps instead"
            )

    def __repr__(self) -> str:
        given = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return f"Game({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"


def as_game(game: Any) -> Game:
    """Check a ``game`` argument."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    return game


def as_steps(steps: Any, game: Game, *, minimum: int = 0, name: str = "steps") -> int:
    """Check a ``steps`` argument."""
    return as_count(steps, name, minimum=minimum, maximum=MAX_MOVES_PER_RUN // game.moves)


def acceptance(game: Game) -> list[Fraction]:
    """Return the chance that a possible move is made, if it changes the energy by -1, 0 and +1."""
    # Decimal's exp is correctly rounded, so every machine in a cluster gets the same chances.
    context = decimal.Context(prec=40, rounding=decimal.ROUND_HALF_EVEN, traps=[])
    beta = max(-_COLDEST, min(game.beta, _COLDEST))
    factors = [Fraction(context.exp(Decimal.from_float(-beta * change))) for change in (-1, 0, 1)]
    if game.dynamics == "glauber":
        return [factor / (1 + factor) for factor in factors]
    return [min(factor, Fraction(1)) for factor in factors]


def in_units(chance: Fraction) -> np.uint64:
    """Return a chance in units of 2**-64. The largest stands for certainty."""
    return np.uint64(min(int(chance * 2**64), 2**64 - 1))
