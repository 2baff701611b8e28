"""Print the table of docs/accuracy.md that shows, by simulation, how often verdicts are right."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter

from fastmemo.polynomial import fit, learning_curve, select_degree
from fastmemo.selection import assess_learning
from fastmemo.timeseries import OrnsteinUhlenbeck

TRIALS = 2000
Rng = np.random.Generator


def autoregression(rng: Rng, count: int, memory: float) -> np.ndarray:
    """Stationary AR(1) noise of unit variance."""
    steps = rng.normal(size=count)
    steps[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], steps)


def even(count: int, memory: float) -> Callable[[Rng], tuple[np.ndarray, np.ndarray]]:
    return lambda rng: (np.linspace(0, 1, count), autoregression(rng, count, memory))


def uneven(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """500 random x, and noise of which a third is independent."""
    x = np.sort(rng.random(500))
    return x, OrnsteinUhlenbeck(length_scale=0.01, noise_variance=0.5).sample(x, rng=rng)


def selects(data: Callable, slope: float, rng: Rng) -> bool:
    x, noise = data(rng)
    return select_degree(x, slope * x + noise).degree == (slope != 0)


def covers(data: Callable, rng: Rng) -> bool:
    x, noise = data(rng)
    line = fit(np.datetime64("2020-01-01") + (x * 499 * 86_400).astype("m8[s]"), noise, 1)
    return abs(line.coef[1]) < 1.96 * line.stderr[1]


def learns(degree: int, smallest: int, noise: Callable[[Rng], np.ndarray], rng: Rng) -> bool:
    sizes = np.linspace(smallest, 276, 30).astype(int)
    return learning_curve(rng.random(300), noise(rng), degree, train_sizes=sizes, rng=rng).learns


def normal(rng: Rng) -> np.ndarray:
    return rng.normal(size=300)


def heavy(rng: Rng) -> np.ndarray:
    return rng.standard_t(3, 300)


def spot_is_close(rng: Rng) -> bool:
    curve = learning_curve(rng.random(300), normal(rng), 5, rng=rng)
    return curve.to_frame().test_rmse[curve.sweet_spot] <= 1.1 * curve.test_rmse.min()


def regression_learns(features: int, shuffles: int, rng: Rng) -> bool:
    """`assess_learning` on 300 points, in five folds or else in ``shuffles`` random splits."""
    x, y = rng.normal(size=(300, features)), normal(rng)
    splits = [rng.permutation(300) for _ in range(shuffles)]
    splits = splits or [np.roll(np.arange(300), -60 * fold) for fold in range(5)]
    sizes = [24, 78, 132, 186, 240]
    errors = np.empty((len(sizes), len(splits)))
    for step, split in np.ndindex(errors.shape):
        train, test = splits[split][: sizes[step]], splits[split][240:]
        coef = np.linalg.solve(x[train].T @ x[train], x[train].T @ y[train])
        errors[step, split] = np.sqrt(np.mean((y[test] - x[test] @ coef) ** 2))
    return assess_learning(sizes, errors, test_train_ratio=1 / 4).learns


STUDIES = {
    "`select_degree` gives 1": {
        "100 points, slope 1.5 on [0, 1], independent unit noise": partial(
            selects, even(100, 0), 1.5
        ),
        "500 points, slope 2, AR(1) noise at 0.8": partial(selects, even(500, 0.8), 2),
    },
    "`select_degree` gives 0": {
        "100 points of independent noise": partial(selects, even(100, 0), 0),
        "20 such points": partial(selects, even(20, 0), 0),
        "500 points of AR(1) noise at 0.8": partial(selects, even(500, 0.8), 0),
        "the same at 0.9": partial(selects, even(500, 0.9), 0),
        "100 points at 0.8": partial(selects, even(100, 0.8), 0),
        "500 uneven points of correlated plus independent noise": partial(selects, uneven, 0),
    },
    "A dated slope lies within 1.96 `stderr`": {
        "500 points of independent noise": partial(covers, even(500, 0)),
        "500 points of AR(1) noise at 0.8": partial(covers, even(500, 0.8)),
        "the same at 0.9": partial(covers, even(500, 0.9)),
        "100 points at 0.8": partial(covers, even(100, 0.8)),
        "500 uneven points of correlated plus independent noise": partial(covers, uneven),
    },
    "`learning_curve` learns": {
        "300 points, degree 2, the true error falls by 10%": partial(learns, 2, 17, normal),
        "degree 0, it falls by 3%": partial(learns, 0, 15, normal),
        "degree 1, it falls by 1%": partial(learns, 1, 80, normal),
        "the same under Student's t noise with 3 degrees of freedom": partial(learns, 1, 80, heavy),
    },
    "`sweet_spot` is within a tenth of the best": {"300 points, degree 5": spot_is_close},
    "`assess_learning` learns": {
        "a regression on 300 points whose true error falls by 11%, 50 random splits": partial(
            regression_learns, 5, 50
        ),
        "the same in five folds": partial(regression_learns, 5, 0),
        "it falls by 18%, in five folds": partial(regression_learns, 8, 0),
        "it falls by 2%, 50 random splits": partial(regression_learns, 1, 50),
        "the same, again in five folds": partial(regression_learns, 1, 0),
    },
}


def rate(study: Callable[[Rng], bool], trials: int) -> float:
    rng = np.random.default_rng(0)
    return float(np.mean([study(rng) for _ in range(trials)]))


if __name__ == "__main__":
    print("| With defaults | Data | How often |\n|---|---|---|")
    for verdict, studies in STUDIES.items():
        for row, (data, study) in enumerate(studies.items()):
            print(f"| {'' if row else verdict} | {data} | {rate(study, TRIALS):.1%} |")
