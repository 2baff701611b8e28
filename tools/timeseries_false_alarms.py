"""Measure how often two equally good forecasters are called different, at the 5% level."""

import dataclasses

import numpy as np

from fastmemo.selection import compare
from fastmemo.timeseries import OrnsteinUhlenbeck, rcv

SERIES = 2000
DESIGNS = [(10, 20, 20), (10, 20, 5), (10, 5, 20), (100, 5, 20)]


def false_alarms(length_scale: float, test_size: int, origins: int, series: int) -> np.ndarray:
    """Return the share of series with a verdict of "different": by origins, and by folds."""
    process = OrnsteinUhlenbeck(length_scale=length_scale, noise_variance=0.1)
    # One is as much too high as the other is too low, so by symmetry they are equally good.
    models = [dataclasses.replace(process, mean=bias) for bias in (0.3, -0.3)]
    design = {"test_size": test_size, "origins": origins, "imputer": process}
    t, verdicts = np.arange(200 + origins * test_size), []
    for seed in range(series):
        y = process.sample(t, rng=seed)
        a, b = (rcv(y, model=model, **design) for model in models)
        pairs = (a.origin_errors, b.origin_errors), (a.prediction_error[0], b.prediction_error[0])
        intervals = [compare(*pair, test_train_ratio=0) for pair in pairs]
        verdicts.append([not found.low <= 0 <= found.high for found in intervals])
    return np.mean(verdicts, axis=0)


if __name__ == "__main__":
    print("| Length scale | `test_size` | `origins` | By origins | By folds |")
    for design in DESIGNS:
        shares = [f"{share:.1%}" for share in false_alarms(*design, SERIES)]
        print("|", " | ".join([*map(str, design), *shares]), "|")
