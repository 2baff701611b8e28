"""Measure the default process on real seasonal series, and on Ornstein-Uhlenbeck paths."""

from functools import partial

import numpy as np

from benchmarks.real_series import FURTHER, SET_ASIDE, TUNED_ON, Real, further_series
from benchmarks.series_peers import unobserved_components
from fastmemo.timeseries import OrnsteinUhlenbeck, Structural, rcv

ORIGINS = 5
PATHS = 40
# Points, length scale, noise variance and test_size.
DESIGNS = [(60, 5, 0.1, 5), (200, 20, 0.01, 40), (200, 100, 0.05, 10), (1000, 50, 1.0, 50)]


def reconstruction(real: Real, *, peer: bool) -> float:
    """Return the error of filling in a tenth of the values. Both sides meet the same folds."""
    y, imputer = real.load(), None
    if peer:
        y, imputer = y.to_numpy(), partial(unobserved_components, real.periods[0])
    design = {"test_size": real.horizon, "folds": 10 if len(y) < 300 else 3, "missing_ratio": 0.1}
    return rcv(y, imputer=imputer, model="naive", **design).mean_reconstruction_error


def forecast_ratio(real: Real, **design: int) -> float:
    """Return the default's error over that of the best naive rule, which knows the periods."""
    y = real.load()
    plain = partial(rcv, y, model="seasonal_naive", **design | {"missing_ratio": 0})
    seasonal = [plain(period=period).mean_prediction_error for period in real.periods]
    found = rcv(y, **design)
    return found.mean_prediction_error / min(found.mean_baseline_error, *seasonal)


def further_ratios(group: str) -> list[float]:
    """Return the ratios of a plain backtest of the last fifth, with each series cut thrice."""
    return [
        forecast_ratio(Real(y[: int(share * len(y))].copy, (period,), 0), missing_ratio=0)
        for y, period in further_series(group)
        for share in (1, 0.85, 0.7)
    ]


def path_ratios(points: int, length: float, noise: float, test_size: int) -> np.ndarray:
    """Return both errors of the default, over those of a fitted Ornstein-Uhlenbeck process."""
    process = OrnsteinUhlenbeck(5, 1, length, noise)
    y = process.sample(np.arange(points), columns=PATHS, rng=1).T.ravel()
    design = {"by": np.arange(PATHS).repeat(points), "test_size": test_size, "missing_ratio": 0.1}
    results = [
        rcv(y, imputer=each, model=each, folds=3, **design) for each in (None, OrnsteinUhlenbeck)
    ]
    errors = [[r.reconstruction_error.mean(), r.prediction_error.mean()] for r in results]
    return np.divide(*errors)


def periods_found(kind: str, missing: float, series: int) -> float:
    """Return the share of simulated series whose period, or lack of one, is found from the data."""
    rng, right = np.random.default_rng(0), 0
    for _ in range(series):
        period = int(rng.choice([3, 4, 5, 7, 12, 24, 30, 52]))
        t = np.arange(max(period * rng.choice([5, 10, 30]), 60))
        y = OrnsteinUhlenbeck(0, 1, 10 ** rng.uniform(-1, 3), 0.1).sample(t, rng=rng)
        size = 10 ** rng.uniform(0.3, 2) * np.diff(y).std()
        if kind == "any shape":
            y += size * rng.normal(size=period)[t % period]
        elif kind == "a sine":
            period *= rng.uniform(1, 1.2)
            y += size * np.sin(2 * np.pi * t / period)
        y[rng.random(len(t)) < missing] = np.nan
        found = Structural().fit(t, y).periods
        right += not found if kind == "none" else any(abs(p / period - 1) < 0.02 for p in found)
    return right / series


def print_row(name: str, ratios: np.ndarray) -> None:
    print("|", " | ".join([name, *(f"{ratio:.2f}" for ratio in ratios)]), "|", flush=True)


def main() -> None:
    for title, group in (("Tuned on", TUNED_ON), ("Set aside", SET_ASIDE)):
        print(f"| {title} | Reconstruction | Forecast | Forecast of the last fifth |")
        rows = []
        for name, real in group.items():
            filled = reconstruction(real, peer=False) / reconstruction(real, peer=True)
            near = forecast_ratio(real, test_size=real.horizon, origins=ORIGINS)
            rows.append([filled, near, forecast_ratio(real)])
            print_row(name, rows[-1])
        print_row("geometric mean", np.exp(np.log(rows).mean(axis=0)))
    print("| Further series | Geometric mean | Share above 1.3 | Share above 2 | Worst |")
    for group in FURTHER:
        ratios = np.array(further_ratios(group))
        shares = np.mean(ratios > 1.3), np.mean(ratios > 2)
        print_row(
            f"{len(ratios) // 3} {group}", [np.exp(np.log(ratios).mean()), *shares, max(ratios)]
        )
    print("| Points, length scale, noise, `test_size` | Reconstruction | Forecast |")
    for design in DESIGNS:
        print_row(", ".join(map(str, design)), path_ratios(*design))
    print("| Season | Nothing missing | 10% missing | Half missing |")
    for kind in ("none", "any shape", "a sine"):
        print_row(kind, [periods_found(kind, missing, 200) for missing in (0, 0.1, 0.5)])


if __name__ == "__main__":
    main()
