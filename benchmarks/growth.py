"""How time and memory grow when a job is ten times as large."""

from functools import partial

import numpy as np

from benchmarks.harness import Call, peak_bytes, timed
from fastmemo import icg, metrics, polynomial, special, timeseries

GAME = icg.Game(800, 500)
PROCESS = timeseries.OrnsteinUhlenbeck(length_scale=50, noise_variance=0.1)


def _jobs(n: int) -> dict[tuple[str, str], Call]:
    """Return the call for each (job, expected growth of time and of memory)."""
    rng = np.random.default_rng(0)
    x, noise = rng.random(n), rng.normal(size=n)
    labels, t = x + noise > 1, np.cumsum(x)
    series = PROCESS.sample(t, rng=0)
    return {
        ("icg.simulate, 100 n steps", "n; constant"): partial(icg.simulate, GAME, 100 * n),
        ("icg.simulate, n / 10 replicas", "n; n"): partial(
            icg.simulate, icg.Game(50, 10), 100, replicas=n // 10, observe=()
        ),
        ("special.logsumexp", "n; a record a block"): partial(special.logsumexp, x),
        ("special.softmax", "n; n"): partial(special.softmax, x),
        ("special.rank_scores", "n log n; n"): partial(special.rank_scores, x),
        ("metrics.confusion_sweep", "n log n; n"): partial(metrics.confusion_sweep, labels, x),
        ("metrics.best_threshold", "n; at most n"): partial(metrics.best_threshold, labels, x),
        ("metrics.pcc_interval, 100 resamples", "n log n; n"): partial(
            metrics.pcc_interval, labels, x, n_resamples=100
        ),
        ("polynomial.fit, degree 6", "n; a record a block"): partial(polynomial.fit, x, noise, 6),
        ("polynomial.cross_validate", "n; n"): partial(
            polynomial.cross_validate, x, noise, range(8)
        ),
        ("OrnsteinUhlenbeck.predict, with std", "n; n"): partial(
            PROCESS.predict, t, series, t + 0.1, return_std=True
        ),
        ("timeseries.rcv", "n; n"): partial(
            timeseries.rcv, series, t=t, imputer=PROCESS, model=PROCESS
        ),
    }


def growth(n: int) -> list[tuple[str, str, float, int, int]]:
    """Return (job, expected growth, ratio of times, both peak sizes) for ``n`` and ``10 n``."""

    def measure(size: int) -> dict[tuple[str, str], tuple[float, int]]:
        return {
            job: (min(timed(call)[0] for _ in range(3)), peak_bytes(call))
            for job, call in _jobs(size).items()
        }

    small, large = measure(n), measure(10 * n)
    return [
        (*job, large[job][0] / time, size, large[job][1]) for job, (time, size) in small.items()
    ]
