"""Print how often `Run.time_average`'s 95% interval holds the exact mean, for docs/accuracy.md."""

import warnings

import numpy as np

from fastmemo import icg

TRIALS = 1000
LENGTHS = (10, 100, 1000)  # in autocorrelation times
STUDIES = [
    ("width", icg.Game(20, 5)),
    ("width", icg.Game(20, 6, beta=-2)),
    ("energy", icg.Game(20, 6, beta=-2)),
    ("energy", icg.Game(24, 6, beta=1)),
    ("energy", icg.Game(40, 10)),
]


def cell(name, game, steps):
    exact = getattr(icg.equilibrium(game), f"mean_{name}")
    runs = (icg.simulate(game, steps, observe=name, seed=seed) for seed in range(TRIALS))
    averages = [run.time_average(name) for run in runs]
    covered = np.mean([abs(each.mean - exact) <= 1.96 * each.se for each in averages])
    return f"{covered:.0%}, {np.mean([each.too_short for each in averages]):.0%}"


warnings.filterwarnings("ignore", "the run is too short")
for name, game in STUDIES:
    long = icg.simulate(game, 1e7, every=10, replicas=8, observe=name, seed=0)
    tau = long.time_average(name).autocorrelation_time
    cells = " | ".join(cell(name, game, round(length * tau)) for length in LENGTHS)
    print(f"| {name} of `{game}` | {tau:.0f} | {cells} |")
