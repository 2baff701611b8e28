"""The Ising-Conway game as a competent user would write it, in Numba, NumPy and SciPy."""

import functools

import numba
import numpy as np


@numba.njit
def centre(positions):
    return positions.mean()


@functools.cache
def _compiled(thermal, sticky, glauber, ring, biased, observed):
    """Compile the loop with only the branches that a game and its one observable need."""
    watching, summed = observed == "passage", observed == "density"
    profile = np.int32 if summed else np.int8 if observed == "lattice" else np.int64

    @numba.njit
    def play(sites, starts, beta, bias, steps, every, replicas, mark):
        np.random.seed(0)  # noqa: NPY002
        factors = np.exp(-beta * np.arange(-1, 2))
        chances = factors / (1 + factors) if glauber else np.minimum(factors, 1)
        particles, times = starts.shape[1], steps // every + 1
        widths = np.full((replicas, times), steps)
        size = sites if summed or observed == "lattice" else 0 if observed == "width" else 1
        size = particles if observed == "positions" else size
        others = np.zeros((1 if summed else replicas, times, size), profile)

        def beside(site, direction):
            if ring and not 1 <= site + direction <= sites:
                return sites + 1 - site
            return site + direction

        for replica in range(replicas):
            position = starts[replica % len(starts)] + 1
            occupied = np.zeros(sites + 2, np.int8)
            for site in position:
                occupied[site] = 1
            count = (occupied[1:] & occupied[:-1]).sum() if observed == "energy" else 0
            for record in range(times):
                for move in range(every if record else 0):
                    particle = np.random.randint(0, particles)  # noqa: NPY002
                    if biased:
                        toss = 3 * np.random.random()  # noqa: NPY002
                        direction = (toss >= 2 - bias) - (toss < 1 - bias)
                    else:
                        direction = np.random.randint(-1, 2)  # noqa: NPY002
                    site = position[particle]
                    target = beside(site, direction)
                    if occupied[target] or target < 1 or target > sites:
                        continue
                    if sticky and (site == 1 or site == sites):
                        continue
                    if thermal or observed == "energy":
                        joins = occupied[beside(target, direction)]
                        change = joins - occupied[beside(site, -direction)]
                        chance = chances[1 + change]
                        if chance < 1 and np.random.random() >= chance:  # noqa: NPY002
                            continue
                        if observed == "energy":
                            count += change
                    if observed == "current" and site + target == 2 * mark + 3:
                        count += direction
                    occupied[site], occupied[target], position[particle] = 0, 1, target
                    if watching and position[-1] - position[0] >= mark:
                        widths[replica, record] = move + 1
                        break
                if not watching:
                    widths[replica, record] = (position[-1] - position[0]) % sites
                row = others[0 if summed else replica, record]
                if summed or observed == "lattice":
                    for site in range(np.uint64(sites)):
                        row[site] += occupied[site + np.uint64(1)]
                elif observed == "positions":
                    for particle in range(np.uint64(particles)):
                        row[particle] = position[particle]
                elif observed == "centre":
                    row[0] = centre(position)
                elif observed != "width":
                    row[0] = position[-1] if observed == "tagged" else count
        return widths, others

    return play


def loop(game, steps, every, replicas, observed="width", start=None, mark=0):
    """Return the widths, ``[replica, time]``, after recording one more observable beside them.

    ``mark`` is the bond of a ``"current"``, or the level of a ``"passage"``. For that, each record
    holds the first move that reached the level.
    """
    glauber, walls = game.dynamics == "glauber", game.walls
    branches = game.beta != 0 or glauber, walls == "sticky", glauber, walls == "periodic"
    play = _compiled(*branches, game.bias != 0, observed)
    starts = np.arange(game.particles)[None] if start is None else random_starts(game, replicas)
    moves = steps * game.moves, every * game.moves
    return play(game.sites, starts, game.beta, game.bias, *moves, replicas, mark)[0]


def random_starts(game, replicas):
    lattices = np.tile(np.arange(game.sites) < game.particles, (replicas, 1))
    sites = np.random.default_rng(0).permuted(lattices, axis=1).nonzero()[1]
    return np.ascontiguousarray(sites.reshape(replicas, -1))


def width(lattices):
    if lattices.itemsize == 1:
        lattices = lattices.view(bool)  # On booleans, argmax stops at the first True.
    return lattices.shape[1] - 1 - lattices[:, ::-1].argmax(axis=1) - lattices.argmax(axis=1)


def equilibrium(game):
    from scipy.special import gammaln, logsumexp, softmax

    def log_choose(n, k):
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))

    widths = np.arange(game.particles - 1, game.sites)
    if game.beta == 0:
        return softmax(np.log(game.sites - widths) + log_choose(widths - 1, game.particles - 2))
    opened, holes = np.arange(1, game.particles), widths[1:, None] + 1 - game.particles
    terms = log_choose(game.particles - 1, opened) + log_choose(holes - 1, opened - 1)
    inner = np.append(0, logsumexp(terms + game.beta * opened, axis=1))
    return softmax(np.log(game.sites - widths) + inner)
