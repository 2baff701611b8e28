"""Measure the intervals, tests and floors of `fastmemo.metrics`, and print the manual's tables.

Negatives score N(0, 1) and positives N(d, 1), so the true AUC and every threshold's PCC are known.
Part of each score's noise is shared by its group.
"""

import argparse
import itertools
import warnings
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastmemo import metrics

NORMAL = NormalDist()
MEASURES = ("AUC", "PCC, given", "PCC, tuned")
LIKENESS = 0.7
"""The correlation between two models' noise."""


class Scenario(NamedTuple):
    groups: int
    rows: str
    """"1", "10", or "uneven": log-normal, so that the largest of 20 has about a fifth of all.

    "telling" is uneven too, and the positives of larger groups score lower.
    """
    classes: str
    """"one" or "both" in a group, or "rare": both, with a tenth positive."""
    shared: float
    """The share of the noise's variance that a group has in common."""
    auc: float = 0.8
    weighted: bool = False

    def draw(self, rng, other_auc=None):
        """Return labels, two models' scores, and the keywords that describe the rows."""
        sizes = self.rows
        if self.rows == "uneven":
            sizes = np.ceil(rng.lognormal(1.8, 1, self.groups))
        elif self.rows == "telling":
            largeness = rng.normal(size=self.groups)
            sizes = np.exp(1.8 + largeness) + rng.random(self.groups)  # rounded without bias
        groups = np.repeat(np.arange(self.groups), np.asarray(sizes).astype(int))
        labels = groups % 2
        if self.classes != "one":
            prevalence = rng.beta(2, 2 if self.classes == "both" else 18, self.groups)
            labels = (rng.random(len(groups)) < prevalence[groups]).astype(int)
            if min(len(set(groups[labels == label])) for label in (0, 1)) < 2:
                return self.draw(rng, other_auc)
        # Half of what a group shares moves both of its classes, and half only one.
        effects = rng.normal(size=(3, self.groups, 1)) + rng.normal(size=(3, self.groups, 2))
        noise = np.sqrt(self.shared / 2) * effects[:, groups, labels]
        noise += np.sqrt(1 - self.shared) * rng.normal(size=noise.shape)
        noise = np.sqrt(LIKENESS) * noise[0] + np.sqrt(1 - LIKENESS) * noise[1:]
        if self.rows == "telling":  # Over rows, largeness is N(1, 1), so the noise stays N(0, 1).
            noise = np.where(labels, 0.84**0.5 * noise - 0.4 * (largeness[groups] - 1), noise)
        scores = noise + np.outer([distance(self.auc), distance(other_auc or self.auc)], labels)
        return labels, scores, {} if self.rows == "1" else {"groups": groups}


def distance(auc):
    return 2**0.5 * NORMAL.inv_cdf(auc)


def true_pcc(auc, threshold):
    return (NORMAL.cdf(distance(auc) - threshold) + NORMAL.cdf(threshold)) / 2


def coverage(scenario, measure, trials, *, seed=0, ignore_groups=False):
    """Return how often a 95% interval covers the truth, and its mean width."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(trials):
        labels, (scores, _), options = scenario.draw(rng)
        options = {} if ignore_groups else options
        if measure == "AUC":
            found, truth = metrics.auc_interval(labels, scores, **options), scenario.auc
        else:
            options["threshold"] = distance(scenario.auc) / 2 if "given" in measure else None
            options["sample_weight"] = (
                rng.lognormal(size=len(labels)) if scenario.weighted else None
            )
            found = metrics.pcc_interval(labels, scores, n_resamples=200, **options)
            truth = true_pcc(scenario.auc, found.threshold)
        rows.append((found.low <= truth <= found.high, found.high - found.low))
    return np.mean(rows, axis=0)


def alarms(scenario, measure, trials, *, seed=1, other_auc=None, ignore_groups=False):
    """Return how often p < 0.05, and how often the interval covers the true difference."""
    rng, rows = np.random.default_rng(seed), []
    aucs = scenario.auc, other_auc or scenario.auc
    for _ in range(trials):
        labels, scores, options = scenario.draw(rng, other_auc)
        options = {} if ignore_groups else options
        if measure != "AUC":
            given = [distance(auc) / 2 for auc in aucs] if "given" in measure else None
            options |= {"metric": "pcc", "thresholds": given, "n_resamples": 200}
        found = metrics.compare_scores(labels, *scores, **options)
        a, b = aucs if measure == "AUC" else map(true_pcc, aucs, found.thresholds)
        rows.append((found.p_value < 0.05, found.low <= a - b <= found.high))
    return np.mean(rows, axis=0)


def floors_met(scenario, trials, floor=0.8, **options):
    """Return how often the true TPR of `threshold_at` meets the floor."""
    rng, met = np.random.default_rng(2), 0
    for _ in range(trials):
        labels, (scores, _), rows = scenario.draw(rng)
        found = metrics.threshold_at(labels, scores, tpr=floor, **rows, **options)
        met += NORMAL.cdf(distance(scenario.auc) - found.threshold) >= floor
    return met / trials


SCENARIOS = [
    *(Scenario(size, "1", "one", 0, auc) for size in (20, 200) for auc in (0.8, 0.98)),
    Scenario(200, "1", "rare", 0),
    Scenario(200, "1", "one", 0, weighted=True),
    *(
        Scenario(20, rows, classes, shared)
        for rows, classes, shared in itertools.product(
            ("10", "uneven"), ("one", "both"), (0, 0.5, 0.9)
        )
    ),
    *(Scenario(20, "uneven", classes, 0.5, 0.98) for classes in ("one", "both")),
    Scenario(20, "uneven", "rare", 0.5),
    Scenario(20, "uneven", "both", 0.5, weighted=True),
    *(Scenario(100, "uneven", classes, 0.5) for classes in ("one", "both", "rare")),
    *(Scenario(groups, "telling", "both", 0.5) for groups in (20, 100)),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="data sets for each figure")
    # The methods' constants were chosen on seeds 0 and 1.
    parser.add_argument("--seed", type=int, default=2028)
    options = parser.parse_args()
    trials, seed = options.trials, options.seed
    warnings.filterwarnings("ignore", "the scores run the other way")
    print("| Groups | Rows | Classes | Shared | AUC | Coverage | False alarms | Power |")
    print("|--:|---|---|--:|--:|---|---|---|")
    for scenario in SCENARIOS:
        measures = MEASURES[scenario.weighted :]
        cells = [[coverage(scenario, each, trials, seed=seed)[0] for each in measures], [], []]
        if not scenario.weighted:
            cells[1] = [alarms(scenario, each, trials, seed=seed + 1)[0] for each in measures]
            worse = {"other_auc": scenario.auc - 0.1, "seed": seed + 1}
            cells[2] = [alarms(scenario, each, trials // 4, **worse)[0] for each in measures]
        groups, rows, classes, shared, auc, weighted = scenario
        row = [groups, rows + ", weighted" * weighted, classes, shared, auc]
        row += [" / ".join(f"{100 * share:.1f}" for share in cell) for cell in cells]
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
