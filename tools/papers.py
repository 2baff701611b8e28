"""Redraw the figures of Mehmet Süzen's two papers on the Ising-Conway game.

python tools/run.py python tools/papers.py [FOLDER]
"""

import argparse
import time
from pathlib import Path

from matplotlib.figure import Figure

from fastmemo import icg, plot

BETAS = [0.01, 0.5, 0.9, 1, 1.5, 2, 5, 10]
SEED = 1


def lattice_over_time() -> Figure:
    figure = Figure(figsize=(7, 3), layout="constrained")
    run = icg.simulate(icg.Game(50, 10, walls="sticky"), 8000, observe="lattice", seed=SEED)
    plot.lattice(run, ax=figure.subplots())
    return figure


def intervention() -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    result = icg.causal_effect(icg.Game(800, 500, walls="sticky"), 6e5, replicas=1000, seed=SEED)
    left.plot(result.times, result.treated, label="2 moves a step")
    left.plot(result.times, result.control, label="1 move a step")
    left.set(xlabel="step", ylabel="mean width")
    left.ticklabel_format(axis="x", scilimits=(0, 5))
    left.legend()
    plot.causal_effect(result, ax=right)
    return figure


def thermal_study() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for dynamics, ax in zip(("metropolis", "glauber"), figure.subplots(1, 2), strict=True):
        for sites in (30, 40, 50):
            game = icg.Game(sites, 10, walls="sticky", dynamics=dynamics)
            result = icg.entropy_production(game, BETAS, 8000, replicas=2000, seed=SEED)
            plot.entropy_production(result, ax=ax)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parent.parent / "docs" / "figures"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (lattice_over_time, intervention, thermal_study):
        began = time.perf_counter()
        path = folder / f"{draw.__name__}.png"
        draw().savefig(path)
        print(f"{path} ({time.perf_counter() - began:.1f} s)")


if __name__ == "__main__":
    main()
