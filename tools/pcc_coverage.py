"""Measure how often `pcc_interval` covers the true PCC, and print the manual's table.

Negatives score N(0, 1) and positives N(d, 1), so the true PCC of any threshold is known.
"""

import argparse
import itertools
import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastmemo.metrics import pcc_interval

NORMAL = NormalDist()
SIZES = (40, 200, 1_000, 10_000)
NEGATIVES_PER_POSITIVE = (1, 20)
BEST_PCC = {"useless": 0.5, "weak": 0.6, "good": 0.85, "near-perfect": 0.99}


class Outcome(NamedTuple):
    coverage: float
    width_ratio: float
    estimates: np.ndarray


def wilson_width(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Return the width of the 95% interval that adds both rates' Wilson margins in quadrature."""
    z = NORMAL.inv_cdf(0.975)
    trials = np.bincount(labels)
    hits = np.bincount(labels, predicted == labels)
    centre = (hits + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(hits * (trials - hits) / trials + z**2 / 4) / (trials + z**2)
    shift = centre - hits / trials
    return (math.hypot(*(margin - shift)) + math.hypot(*(margin + shift))) / 2


def simulate(size, imbalance, best_pcc, *, tuned, trials, interval=pcc_interval, **options):
    """Return the `Outcome` of ``trials`` data sets. The truth is the reported threshold's PCC."""
    rng = np.random.default_rng([size, imbalance, round(100 * best_pcc)])
    labels = (np.arange(size) < round(size / (1 + imbalance))).astype(int)
    distance = 2 * NORMAL.inv_cdf(best_pcc)
    rows = []
    for _ in range(trials):
        scores = rng.normal(distance * labels)
        found = interval(
            labels, scores, threshold=None if tuned else distance / 2, rng=rng, **options
        )
        truth = (NORMAL.cdf(distance - found.threshold) + NORMAL.cdf(found.threshold)) / 2
        wilson = wilson_width(labels, scores >= found.threshold)
        rows.append(
            (found.low <= truth <= found.high, found.high - found.low, wilson, found.estimate)
        )
    covered, width, wilson, estimates = np.transpose(rows)
    return Outcome(covered.mean(), width.mean() / wilson.mean(), estimates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="data sets for each row")
    parser.add_argument("--resamples", type=int, default=2000)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    options = parser.parse_args()
    print(
        "| Samples | Classes | Scores | Given: coverage | width "
        "| Tuned: coverage | width | mean estimate |"
    )
    print("|--:|---|---|--:|--:|--:|--:|--:|")
    for size, imbalance, name in itertools.product(options.sizes, NEGATIVES_PER_POSITIVE, BEST_PCC):
        given, tuned = (
            simulate(
                size,
                imbalance,
                BEST_PCC[name],
                tuned=tuned,
                trials=options.trials,
                n_resamples=options.resamples,
            )
            for tuned in (False, True)
        )
        cells = [f"{found.coverage:.1%} | {found.width_ratio:.2f}" for found in (given, tuned)]
        row = [f"{size:,}", f"1:{imbalance}", name, *cells, f"{tuned.estimates.mean():.3f}"]
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
