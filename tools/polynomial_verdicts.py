"""Print the table of docs/accuracy.md that shows, by simulation, how often verdicts are right."""

from collections.abc import Callable
from functools import cache, partial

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


def growing(count: int, power: float = 1) -> Callable[[Rng], tuple[np.ndarray, np.ndarray]]:
    """Skewed x, like incomes, and noise in proportion to a power of it."""

    def data(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        x = rng.lognormal(0, 0.7, count)
        return x, x**power * rng.normal(size=count)

    return data


def swelling(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """500 points of AR(1) noise at 0.8, whose size grows tenfold."""
    x = np.linspace(0, 1, 500)
    return x, 10 ** (x - 0.5) * autoregression(rng, 500, 0.8)


def selects(data: Callable, slope: float, rng: Rng) -> bool:
    x, noise = data(rng)
    return select_degree(x, slope * x + noise).degree == (slope != 0)


def covers(data: Callable, rng: Rng) -> bool:
    x, noise = data(rng)
    line = fit(np.datetime64("2020-01-01") + (x * 499 * 86_400).astype("m8[s]"), noise, 1)
    return abs(line.coef[1]) < 1.96 * line.stderr[1]


def covers_numbers(data: Callable, rng: Rng) -> bool:
    low, high = fit(*data(rng), 1).deriv().interval(0)
    return low < 0 < high


def predicts(data: Callable, rank: float, rng: Rng) -> bool:
    """Whether the band holds a point that was held out, at some share of the way through x."""
    x, noise = data(rng)
    row = np.argsort(x)[int(rank * (len(x) - 1))]
    line = fit(np.delete(x, row), np.delete(noise, row), 1, noise="auto")
    low, high = line.interval(x[row], kind="prediction")
    return low < noise[row] < high


def finds(field: str, data: Callable, rng: Rng) -> bool:
    return getattr(select_degree(*data(rng)).fit.noise, field) > (field == "std_ratio")


def learns(degree: int, smallest: int, noise: Callable[[Rng], np.ndarray], rng: Rng) -> bool:
    sizes = np.linspace(smallest, 276, 30).astype(int)
    return learning_curve(rng.random(300), noise(rng), degree, train_sizes=sizes, rng=rng).learns


def normal(rng: Rng) -> np.ndarray:
    return rng.normal(size=300)


def heavy(rng: Rng) -> np.ndarray:
    return rng.standard_t(3, 300)


def spot_is_close(count: int, degree: int, rng: Rng) -> bool:
    """Whether `sweet_spot` is within a factor of 1.5 of that of the true learning curve."""
    curve = learning_curve(rng.random(count), rng.normal(size=count), degree, rng=rng)
    return 1 / 1.5 <= curve.sweet_spot / true_spot(tuple(curve.train_sizes), degree) <= 1.5


@cache
def true_spot(sizes: tuple[int, ...], degree: int) -> int:
    """The sweet spot of the error on all of [0, 1], over many fresh training sets."""
    rng, errors = np.random.default_rng(0), []
    for size in sizes:
        design = np.polynomial.legendre.legvander(rng.uniform(-1, 1, (2000, size)), degree)
        coef = (np.linalg.pinv(design) @ rng.normal(size=(2000, size, 1)))[..., 0]
        errors.append(np.sqrt(1 + coef**2 @ (1 / (2 * np.arange(degree + 1) + 1))).mean())
    return sizes[np.argmax(np.array(errors) <= 1.1 * min(errors))]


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
        "200 skewed x, slope 2, noise in proportion to x": partial(selects, growing(200), 2),
        "50 such points": partial(selects, growing(50), 2),
        "500 points, slope 4, AR(1) noise at 0.8 that grows tenfold": partial(selects, swelling, 4),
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
        "500 points of AR(1) noise at 0.8 that grows tenfold": partial(covers, swelling),
    },
    "A slope's 95% interval covers it": {
        "100 points of equal noise": partial(covers_numbers, even(100, 0)),
        "200 skewed x, noise in proportion to x": partial(covers_numbers, growing(200)),
        "50 such points": partial(covers_numbers, growing(50)),
        "50,000 such points": partial(covers_numbers, growing(50_000)),
        "500 points, noise in proportion to x**1.5": partial(covers_numbers, growing(500, 1.5)),
    },
    "A 95% prediction interval holds a new point": {
        "200 skewed x, noise in proportion to x, at the 5th percentile": partial(
            predicts, growing(200), 0.05
        ),
        "at the 95th": partial(predicts, growing(200), 0.95),
        "200 points of AR(1) noise at 0.95, in the middle": partial(predicts, even(200, 0.95), 0.5),
        "one step past the end": partial(predicts, even(200, 0.95), 1),
    },
    "The noise is wrongly found": {
        "to vary, in 100 points of equal noise": partial(finds, "std_ratio", even(100, 0)),
        "to vary, in 500 of AR(1) noise at 0.9": partial(finds, "std_ratio", even(500, 0.9)),
        "to be correlated, in 200 skewed x with noise in proportion to x": partial(
            finds, "share", growing(200)
        ),
    },
    "`learning_curve` learns": {
        "300 points, degree 2, the true error falls by 10%": partial(learns, 2, 17, normal),
        "degree 0, it falls by 3%": partial(learns, 0, 15, normal),
        "degree 1, it falls by 1%": partial(learns, 1, 80, normal),
        "the same under Student's t noise with 3 degrees of freedom": partial(learns, 1, 80, heavy),
    },
    "`sweet_spot` is within a factor of 1.5 of the true curve's": {
        "300 points, degree 5": partial(spot_is_close, 300, 5),
        "30 points, degree 1": partial(spot_is_close, 30, 1),
    },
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
