"""The Ising-Conway game on a list of zeros and ones, one move at a time.

A ``game`` is anything with the attributes of `fastmemo.icg.Game`.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Lattice = tuple[int, ...]

_WORD = 2**64


def occupied(lattice: Sequence[int]) -> list[int]:
    return [site for site, value in enumerate(lattice) if value]


def width(lattice: Sequence[int]) -> int:
    return max(occupied(lattice)) - min(occupied(lattice))


def energy(game: Any, lattice: Sequence[int]) -> int:
    joined = [*lattice, lattice[0]] if game.walls == "periodic" else lattice
    return sum(left and right for left, right in itertools.pairwise(joined))


def wrapped(game: Any, positions: Iterable[int]) -> Lattice:
    """Return the lattice of positions that may count the turns of a ring."""
    sites = {position % game.sites for position in positions}
    return tuple(int(site in sites) for site in range(game.sites))


def currents(game: Any, paths: Sequence[Sequence[int]], bond: int) -> list[int]:
    """Return the net crossings of a bond so far, given the positions after each single move."""
    totals = [0]
    for earlier, later in itertools.pairwise(paths):
        hops = zip(earlier, later, strict=True)
        totals.append(totals[-1] + sum(b - a for a, b in hops if min(a, b) % game.sites == bond))
    return totals


def lattice_widths(lattices: Iterable[Sequence[int]]) -> list[int]:
    return [width(lattice) for lattice in lattices]


def moved(game: Any, lattice: Lattice, particle: int, displacement: int) -> Lattice:
    """Return the lattice after a move, if the move is possible."""
    site = occupied(lattice)[particle]
    target = site + displacement
    if game.walls == "periodic":
        target %= game.sites
    if game.walls == "sticky" and site in (0, game.sites - 1):
        return lattice
    if not 0 <= target < game.sites or lattice[target]:
        return lattice
    after = list(lattice)
    after[site], after[target] = 0, 1
    return tuple(after)


def acceptance(game: Any, change: int) -> float:
    """Return the chance that a possible move is made, if it changes the energy by so much."""
    if game.dynamics == "glauber":
        return 1 / (1 + math.exp(game.beta * change))
    return min(1, math.exp(-game.beta * change))


def apply_moves(
    game: Any, lattice: Lattice, proposals: Iterable[tuple[int, int, Sequence[int]]]
) -> Iterator[Lattice]:
    """Yield the lattice after each (particle, displacement, acceptable changes of energy)."""
    for particle, displacement, acceptable in proposals:
        after = moved(game, lattice, particle, displacement)
        if energy(game, after) - energy(game, lattice) in acceptable:
            lattice = after
        yield lattice


def possible_moves(game: Any, lattice: Lattice) -> dict[tuple[int, int], int]:
    """Return the change of energy for each site and displacement of a move that is possible."""
    return {
        (site, displacement): energy(game, after) - energy(game, lattice)
        for particle, site in enumerate(occupied(lattice))
        for displacement in (-1, 1)
        if (after := moved(game, lattice, particle, displacement)) != lattice
    }


def transitions(game: Any, lattice: Lattice) -> dict[Lattice, float]:
    """Return one row of the transition matrix of a move."""
    row: dict[Lattice, float] = defaultdict(float)
    for particle, displacement in itertools.product(range(game.particles), (-1, 0, 1)):
        after = moved(game, lattice, particle, displacement)
        accepted = acceptance(game, energy(game, after) - energy(game, lattice))
        proposed = (1 + game.bias * displacement) / (3 * game.particles)
        row[after] += proposed * accepted
        row[lattice] += proposed * (1 - accepted)
    return row


def advance(game: Any, start: Lattice, steps: int) -> dict[Lattice, float]:
    """Return the exact probability of each lattice after some steps."""
    matrix: dict[Lattice, dict[Lattice, float]] = {}
    distribution = {start: 1.0}
    for _ in range(steps * game.moves):
        following: dict[Lattice, float] = defaultdict(float)
        for lattice, probability in distribution.items():
            if lattice not in matrix:
                matrix[lattice] = transitions(game, lattice)
            for after, chance in matrix[lattice].items():
                following[after] += probability * chance
        distribution = dict(following)
    return distribution


def bonds_of_a_sweep(sites: int) -> list[int]:
    return [bond for first in (0, 2, 1, 3) for bond in range(first, sites - 1, 4)]


def crossed(game: Any, lattice: Lattice, bond: int) -> Lattice:
    """Return the lattice after a move across a bond, if one is possible."""
    if lattice[bond] == lattice[bond + 1]:
        return lattice
    return moved(game, lattice, sum(lattice[:bond]), 1 if lattice[bond] else -1)


def advance_in_sweeps(game: Any, start: Lattice, steps: int) -> dict[Lattice, float]:
    """Return the exact probability of each lattice after some steps of the parallel update."""
    distribution = {start: 1.0}
    for bond in bonds_of_a_sweep(game.sites) * (steps * game.moves):
        following: dict[Lattice, float] = defaultdict(float)
        for lattice, probability in distribution.items():
            after = crossed(game, lattice, bond)
            chance = acceptance(game, energy(game, after) - energy(game, lattice)) / 2
            following[after] += probability * chance
            following[lattice] += probability * (1 - chance)
        distribution = dict(following)
    return distribution


def density_after_sweeps(game: Any, start: Sequence[float], steps: int) -> list[float]:
    """Return the parallel update's mean density, with reflecting walls and no temperature.

    Each visit swaps a bond's two sites with a chance that does not depend on what they hold.
    """
    density, chance = list(start), acceptance(game, 0) / 2
    for bond in bonds_of_a_sweep(game.sites) * (steps * game.moves):
        flow = chance * (density[bond] - density[bond + 1])
        density[bond] -= flow
        density[bond + 1] += flow
    return density


def first_passage(game: Any, start: Lattice, level: int, steps: int) -> dict[int | None, float]:
    """Return the chance that each step is the first with a width of ``level``, or that none is.

    This is the absorbing chain: after each step, the lattices that are wide enough are taken out.
    """
    step_from = functools.cache(lambda lattice: advance(game, lattice, 1))
    arrivals: dict[int | None, float] = defaultdict(float)
    waiting = {start: 1.0}
    for step in range(1, steps + 1):
        following: dict[Lattice, float] = defaultdict(float)
        for lattice, probability in waiting.items():
            for after, chance in step_from(lattice).items():
                if width(after) >= level:
                    arrivals[step] += probability * chance
                else:
                    following[after] += probability * chance
        waiting = following
    return arrivals | {None: sum(waiting.values())}


def boltzmann(game: Any) -> dict[tuple[int, ...], float]:
    """Return the Boltzmann probability of all ordered positions, by listing them.

    On a ring, the first particle is on any site, and the others follow within one turn.
    """
    weights = {}
    for first in range(game.sites):
        end = first + game.sites if game.walls == "periodic" else game.sites
        for others in itertools.combinations(range(first + 1, end), game.particles - 1):
            lattice = wrapped(game, (first, *others))
            weights[first, *others] = math.exp(-game.beta * energy(game, lattice))
    total = sum(weights.values())
    return {positions: weight / total for positions, weight in weights.items()}


def equilibrium(game: Any) -> tuple[dict[int, float], float]:
    """Return the Boltzmann probability of each width, and the mean energy."""
    widths: dict[int, float] = defaultdict(float)
    mean_energy = 0.0
    for positions, probability in boltzmann(game).items():
        widths[positions[-1] - positions[0]] += probability
        mean_energy += probability * energy(game, wrapped(game, positions))
    return dict(widths), mean_energy


def splitmix64(seed: int, index: int) -> int:
    """Return output number ``index``, counted from 1, of the SplitMix64 generator."""
    z = (seed + index * 0x9E3779B97F4A7C15) % _WORD
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % _WORD
    return z ^ z >> 31


def seed_generators(key: Sequence[int], replica: int) -> list[list[int]]:
    """Return the words (a, b, c, counter) of each of a replica's four SFC64 generators."""
    generators = []
    for lane in range(4):
        a, b, c = (splitmix64(word, 4 * replica + lane) for word in key)
        for counter in range(1, 13):
            rotated = (c << 24 | c >> 40) % _WORD
            a, b, c = b ^ b >> 11, 9 * c % _WORD, (rotated + a + b + counter) % _WORD
        generators.append([a, b, c, 13])
    return generators
