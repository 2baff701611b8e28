"""A paired test of two models' scores."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_choice, require_aligned
from fastmemo._arrays.scores import as_threshold
from fastmemo._threads import thread_map
from fastmemo.metrics._delong import placements
from fastmemo.metrics._design import Design, design_of
from fastmemo.metrics._interval import right_answers
from fastmemo.metrics._pcc import as_alpha, mix_rates
from fastmemo.metrics._proportions import as_confidence_level, critical_value
from fastmemo.metrics._resampling import Seed, draw_seeds, tune
from fastmemo.metrics._samples import Samples, binary_samples, scored_samples

_THREADED_FROM = 8000
_NO_SPREAD = 1e-15  # Below this a standard error is rounding.


@dataclass(frozen=True, repr=False)
class ScoreComparison:
    """How much better model a is than model b.

    Attributes
    ----------
    difference : float
        ``a - b``.
    se, low, high : float
        Its standard error and confidence limits.
    p_value : float
        Two-sided, for no difference. A large one does not show that the models are equally good:
        the limits say how far apart they may be.
    a, b : float
        Each model's AUC or PCC.
    metric : {"auc", "pcc"}
    thresholds : (float, float) or None
        For PCC, those that were given or tuned.
    confidence_level : float
    """

    difference: float
    se: float
    low: float
    high: float
    p_value: float
    a: float
    b: float
    metric: Literal["auc", "pcc"]
    thresholds: tuple[float, float] | None
    confidence_level: float

    def __repr__(self) -> str:
        verdict = "a is better" if self.low > 0 else "b is better" if self.high < 0 else "undecided"
        return (
            f"ScoreComparison({verdict}: {self.metric} {self.a:.4f} against {self.b:.4f}, "
            f"difference={self.difference:.3g}, {100 * self.confidence_level:g}% interval "
            f"[{self.low:.3g}, {self.high:.3g}], p_value={self.p_value:.2g})"
        )


def compare_scores(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    metric: Literal["auc", "pcc"] = "auc",
    thresholds: float | tuple[float, float] | None = None,
    groups: ArrayLike | None = None,
    alpha: float = 0.5,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = 0,
    pos_label: Hashable = None,
) -> ScoreComparison:
    """Test whether two models differ, from their scores for the same samples.

    Parameters
    ----------
    y_true, score_a, score_b : array_like of shape (n,)
        Labels of two classes, and each model's scores.
    metric : {"auc", "pcc"}
    thresholds : float or (float, float), optional
        For PCC, a threshold for both models or for each, chosen without these samples. By default
        each is tuned on them, and the test allows for that.
    groups, alpha, confidence_level, n_resamples, rng, pos_label
        As for `pcc_interval`.

    Returns
    -------
    ScoreComparison

    Notes
    -----
    For AUC this is DeLong's test. For PCC, the standard error is that of the differences between
    the models' right answers. Tuned thresholds are scored on left-out samples, as in
    `pcc_interval`, and how much each flatters itself adds to the error. With groups, each one's
    rows are summed first, and the test is Student's. If the smaller class has m samples or groups,
    the p-value is at least a sign test's ``2 / 2**m``, and the interval widens to match.

    Examples
    --------
    >>> compare_scores([0] * 4 + [1] * 4, [1, 2, 3, 6, 4, 5, 7, 8], [1, 4, 6, 7, 2, 3, 5, 8])
    ScoreComparison(undecided: auc 0.8750 against 0.5000, difference=0.375,
                    95% interval [-0.0768, 0.827], p_value=0.12)
    """
    as_choice(metric, "metric", ("auc", "pcc"))
    alpha, level = as_alpha(alpha), as_confidence_level(confidence_level)
    if metric == "auc" and (thresholds is not None or alpha != 0.5):
        raise ValueError("the AUC has no thresholds and no alpha; pass metric='pcc' with them")
    require_aligned(y_true=y_true, score_a=score_a, score_b=score_b, groups=groups)
    first = binary_samples(y_true, score_a, pos_label, None, groups, "score_a")
    second = scored_samples(first.positive, score_b, None, name="score_b")
    both = first, second._replace(groups=first.groups)
    design, tail = design_of(first), (1 - level) / 2
    used = None
    if metric == "auc":
        a, b, se = _compare_areas(both, design)
    elif thresholds is not None:
        given = _as_pair(thresholds, both)
        a, b, se = _compare_at(both, design, given, alpha)
        used = given[0].item(), given[1].item()
    else:
        seeds = draw_seeds(n_resamples, rng)
        tuned_a = tune(both[0], design, alpha, tail, seeds)
        tuned_b = tune(both[1], design, alpha, tail, seeds)
        used = tuned_a.best.threshold, tuned_b.best.threshold
        _, _, se = _compare_at(both, design, [np.array([each]) for each in used], alpha)
        a, b = (mix_rates(each.rates[1], each.rates[0], alpha) for each in (tuned_a, tuned_b))
        se = math.hypot(se, (tuned_a.best.pcc - a) / 2, (tuned_b.best.pcc - b) / 2)
    margin, p_value = _test(a - b, se, design, tail)
    low, high = max(a - b - margin, -1.0), min(a - b + margin, 1.0)
    return ScoreComparison(a - b, se, low, high, p_value, a, b, metric, used, level)


def _as_pair(thresholds: Any, both: tuple[Samples, Samples]) -> list[Array]:
    pair = list(thresholds) if np.ndim(thresholds) else [thresholds] * 2
    if len(pair) != 2:
        raise ValueError(f"thresholds must be one number or two, not {len(pair):,}")
    return [as_threshold(t, "thresholds", each.dtype) for t, each in zip(pair, both, strict=True)]


def _compare_areas(both: tuple[Samples, Samples], design: Design) -> tuple[float, float, float]:
    """Return the two areas, and the standard error of their difference."""
    first, second = thread_map(placements, both, large=len(both[0].scores) >= _THREADED_FROM)
    a, b = (float(each[design.negatives.size :].mean()) for each in (first, second))
    first -= second
    return a, b, design.measure(first).se()


def _compare_at(
    both: tuple[Samples, Samples], design: Design, thresholds: list[Array], alpha: float
) -> tuple[float, float, float]:
    """Return the two PCCs, and the standard error of their difference."""
    first, second = map(right_answers, both, thresholds)
    split = design.negatives.size
    a, b = (
        float(mix_rates(each[split:].mean(), each[:split].mean(), alpha))
        for each in (first, second)
    )
    se = design.measure(first - second).se(1 - alpha, alpha)
    # As Agresti and Min do, add half a disagreement each way, since a few are often too few.
    return a, b, math.hypot(se, (1 - alpha) / split, alpha / design.positives.size)


def _test(difference: float, se: float, design: Design, tail: float) -> tuple[float, float]:
    """Return the interval's margin, and the two-sided p-value."""
    size = abs(difference)
    if se < _NO_SPREAD:
        # All samples agree. What is left to doubt is the share of a class that none came from,
        # where the difference may be 1 the other way.
        units = min(stratum.units for stratum in design)
        return (1 + size) * (1 - tail ** (1 / units)), min(2 * (1 + size) ** -units, 1.0)
    freedom = design.freedom()
    if freedom == math.inf:
        p_value = math.erfc(size / se / math.sqrt(2))
    else:
        from scipy.special import stdtr

        p_value = 2 * float(stdtr(freedom, -size / se))
    # An unseen share may mirror the rest, so claim no more than a sign test in which all agree.
    signs = min(stratum.group_count for stratum in design)
    margin = max(critical_value(tail, freedom) * se, 2 * size * (1 - tail ** (1 / signs)))
    return margin, max(p_value, 2 * 0.5**signs)
