"""Relax 100,000 sites from the corner, and draw docs/figures/relaxation.png. It takes minutes.

python tools/run.py python tools/relaxation.py
"""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fastmemo import icg

GAME = icg.Game(100_000, 50_000, update="parallel")
SWEEPS = 1e9
PROFILES = [1e6, 1e7, 1e8, 3e8, SWEEPS]
TIMES = np.union1d([*np.geomspace(1e2, 1e7, 51).round(), *np.arange(1, 51) * 2e7], PROFILES)
SITES_PER_POINT = 2000


def heat_equation(sites, sweeps):
    """Return the density of a half-filled line, with a diffusion constant of 1."""
    waves = np.pi * np.arange(1, 400) / GAME.sites
    amplitudes = 2 * np.sin(waves * GAME.particles) / (waves * GAME.sites)
    return 0.5 + np.cos(np.outer(sites, waves)) @ (amplitudes * np.exp(-(waves**2) * sweeps))


def draw(times, lattices):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    sites = np.arange(GAME.sites)
    for sweeps in PROFILES:
        lattice = lattices[times.searchsorted(sweeps)]
        points = (each.reshape(-1, SITES_PER_POINT).mean(axis=1) for each in (sites, lattice))
        (dots,) = left.plot(*points, "o", ms=3, label=f"{sweeps:.0e}".replace("+0", ""))
        left.plot(sites[::200], heat_equation(sites[::200], sweeps), color=dots.get_color(), lw=1)
    left.set(xlabel="site", ylabel="density")
    left.legend(title="sweeps", frameon=False)
    right.semilogx(times, icg.width(lattices) * np.log(2), label="one replica")
    equilibrium = icg.equilibrium(GAME).mean_width * np.log(2)
    right.axhline(equilibrium, color="grey", linestyle="--", lw=1, label="equilibrium")
    right.set(xlabel="sweep", ylabel="entropy (nats)")
    right.legend(frameon=False, loc="center left")
    figure.savefig(Path(__file__).parent.parent / "docs" / "figures" / "relaxation.png")


if __name__ == "__main__":
    began = time.process_time()
    run = icg.simulate(GAME, SWEEPS, times=TIMES, observe="lattice", seed=1)
    print(f"{time.process_time() - began:.0f} s of one core")
    draw(run.times, run.lattice[0])
