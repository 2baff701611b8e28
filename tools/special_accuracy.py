"""Measure the worst errors of `fastmemo.special` and of SciPy against mpmath, in ulps.

An error of `logsumexp` is counted in ulps of the larger of the result and the largest entry. Long
slices repeat a few distinct scores in random order, so that mpmath can sum them. fastmemo is
measured along rows and columns, and SciPy only along rows, where its sums are pairwise.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import mpmath
import numpy as np
import scipy.special

import fastmemo.special

FUNCTIONS = ["logsumexp", "softmax", "log_softmax"]
DISTINCT_SCORES = 200
FAMILIES: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "narrow": lambda rng, n: rng.normal(0, 0.1, n),
    "normal": lambda rng, n: rng.normal(0, 1, n),
    "wide": lambda rng, n: rng.normal(0, 20, n),
    "far from 0": lambda rng, n: rng.normal(1e4, 3, n),
    "one dominates": lambda rng, n: np.append(0, rng.uniform(-45, -25, n - 1)),
    "two values": lambda rng, n: np.append(0, np.full(n - 1, -rng.uniform(0, 20))),
    "underflowing": lambda rng, n: np.append(0, rng.uniform(-110, -80, n - 1) * rng.choice([1, 7])),
}


def exact(values: Any, counts: Any) -> list[Any]:
    """Return each function's exact results, for a slice with ``counts`` of the ``values``."""
    peak = values.argmax()
    gaps = [mpmath.mpf(value) - float(values[peak]) for value in values.tolist()]
    terms = [mpmath.exp(gap) for gap in gaps]
    others = counts - (np.arange(len(counts)) == peak)
    rest = mpmath.fdot(terms, others.tolist())
    log_sum = mpmath.log1p(rest)
    return [
        [log_sum + float(values[peak])],
        [term / (1 + rest) for term in terms],
        [gap - log_sum for gap in gaps],
    ]


def layouts(x: Any) -> Iterator[tuple[Any, int]]:
    """Yield the rows of ``x`` as rows and as columns, with the axis of each."""
    yield x, 1
    if len(x) > 1:
        yield np.ascontiguousarray(x.T), 0


def worst_errors(family: str, dtype: Any, shapes: list[tuple[int, int]]) -> Any:
    """Return the worst error of [fastmemo, SciPy] in each function."""
    rng = np.random.default_rng(0)
    worst = np.zeros((len(FUNCTIONS), 2))
    for rows, length in shapes:
        distinct = min(length, DISTINCT_SCORES)
        values = np.array([FAMILIES[family](rng, distinct) for _ in range(rows)], dtype)
        # The first value occurs once, so that it can dominate.
        repeats = rng.integers(1, distinct, length - distinct, np.uint8)
        picks = np.concatenate([np.arange(distinct, dtype=np.uint8), repeats])
        counts = np.bincount(picks)
        with mpmath.workdps(40):
            truths = [np.array(t) for t in zip(*(exact(v, counts) for v in values), strict=True)]
            rounded = [truth.astype(float) for truth in truths]
            residues = [(t - r).astype(float) for t, r in zip(truths, rounded, strict=True)]
        for x, axis in layouts(np.take(values, picks, axis=1)):
            for i, name in enumerate(FUNCTIONS):
                size = np.abs(rounded[i])
                if name == "logsumexp":
                    size = np.maximum(size, np.abs(values.max(axis=1, keepdims=True)))
                for j, module in enumerate([fastmemo.special, scipy.special][: 1 + axis]):
                    found = getattr(module, name)(x, axis)
                    found = (found if axis else found.T).reshape(rows, -1)[:, :distinct]
                    ulps = np.abs(found - rounded[i] - residues[i]) / np.spacing(size.astype(dtype))
                    worst[i, j] = max(ulps.max(), worst[i, j])
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--longest", type=float, default=1e7, help="the longest slice")
    longest = int(parser.parse_args().longest)
    shapes = [(400, 2), (300, 3), (100, 10), (40, 100), (40, 1000), (3, 100_001), (1, longest)]
    print("| Scores | dtype |", " | ".join(f"`{name}`" for name in FUNCTIONS), "|")
    print("|---" * (2 + len(FUNCTIONS)) + "|")
    for family in FAMILIES:
        for dtype in (np.float32, np.float64):
            cells = (
                " / ".join(f"{ulps:.1f}" if ulps < 1000 else f"{ulps:.0e}" for ulps in pair)
                for pair in worst_errors(family, dtype, shapes)
            )
            print(f"| {family} | {dtype.__name__} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
