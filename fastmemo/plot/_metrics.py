"""Pictures of `fastmemo.metrics` results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo.plot._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmemo._arrays import Array
    from fastmemo.metrics import BestThreshold, ConfusionSweep


_LARGEST_DRAWN = 1e300  # matplotlib's axis limits overflow near the largest float
_CRAMPED = 0.1  # An optimum this near an end of a linear axis is hard to read.


def threshold_sweep(
    sweep: ConfusionSweep,
    *,
    alpha: float = 0.5,
    costs: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the PCC or the cost, TPR, TNR and precision against the threshold, and mark the best.

    If the optimum lies very near 0, or near 1 for probabilities, the axis spreads that end out.

    Parameters
    ----------
    sweep : ConfusionSweep
        From `fastmemo.metrics.confusion_sweep`. Infinite thresholds are not drawn.
    alpha : float
        The weight of the positive class in the PCC.
    costs : (float, float), optional
        Those of a false positive and of a false negative. The mean cost then replaces the PCC, on
        a scale at the right that reaches a little past the cost of using no model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo.metrics import confusion_sweep
    >>> threshold_sweep(confusion_sweep([0, 0, 1, 1], [0.1, 0.3, 0.7, 0.9])).get_xlabel()
    'Threshold'
    """
    from fastmemo.metrics import ConfusionSweep

    if not isinstance(sweep, ConfusionSweep):
        raise TypeError(f"sweep must be the result of confusion_sweep, not {type(sweep).__name__}")
    best = sweep.best(alpha, costs=costs)
    thresholds = sweep.thresholds.astype(np.float64)
    drawn = np.flatnonzero(np.abs(thresholds) < _LARGEST_DRAWN)
    drawn = drawn[thresholds[drawn].argsort(kind="stable")]

    ax = axes_or_new(ax)
    if costs is None or best.cost is None:
        name, merit, height = "PCC", sweep.pcc(alpha), best.pcc
        label = f"Best in-sample PCC {best.pcc:.3f}"
    else:
        top = _add_cost_scale(ax, best, costs)
        name, merit, height = "Cost (right scale)", sweep.cost(costs) / top, best.cost / top
        label = f"Best in-sample cost {best.cost:.3g}"
    # Between two scores, a threshold does what the upper one does. Given ones are only points.
    style: dict[str, Any] = {"drawstyle": "steps-pre"} if sweep.complete else {"marker": "."}
    curves = {name: merit, "TPR": sweep.tpr, "TNR": sweep.tnr, "Precision": sweep.ppv}
    for (each, curve), colour in zip(curves.items(), ("C0", "C1", "C2", "C4"), strict=True):
        width = 2.2 if each == name else 1.2
        ax.plot(thresholds[drawn], curve[drawn], colour, lw=width, ms=4, label=each, **style)

    label += f", at {_rounded(best.threshold, thresholds)}"
    if abs(best.threshold) < _LARGEST_DRAWN:
        ax.axvline(best.threshold, color="black", linestyle=":", linewidth=1)
        ax.plot(float(best.threshold), height, "o", color="black", label=label)
        _spread_around(ax, float(best.threshold), thresholds[drawn])
    else:
        ax.axhline(height, color="black", linestyle=":", linewidth=1, label=label)
    ax.set(xlabel="Threshold", ylabel="Probability", ylim=(-0.02, 1.02))
    # Four curves that cross leave no room inside.
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax


def _add_cost_scale(ax: Axes, best: BestThreshold, costs: tuple[float, float]) -> float:
    """Add the scale of costs and the better of the two constant rules. Return the scale's top."""
    of_fp, of_fn = costs
    negatives, positives = best.fp + best.tn, best.tp + best.fn
    total, whom = min((of_fn * positives, "nobody"), (of_fp * negatives, "everybody"))
    blind = total / (negatives + positives)
    top = 1.5 * max(blind, best.cost or 0) or max(of_fp, of_fn)
    scale = ax.secondary_yaxis(
        "right", functions=(lambda y: np.multiply(y, top), lambda y: np.divide(y, top))
    )
    scale.set_ylabel("Mean cost of a sample")
    ax.axhline(blind / top, color="C0", linestyle="--", linewidth=1, label=f"Flag {whom}")
    return top


def _spread_around(ax: Axes, optimum: float, ascending: Array) -> None:
    """Give room to an optimum that a linear axis would press against an end, or against 0."""
    from matplotlib.ticker import LogLocator

    if len(ascending) < 2:
        return
    lowest, highest = ascending.item(0), ascending.item(-1)
    room = _CRAMPED * (highest - lowest)
    # Neither scale below has a place for 0, nor the first for 1, so they end at other thresholds.
    least = ascending[ascending > 0].min(initial=np.inf)
    most = ascending[ascending < 1].max(initial=-np.inf)
    if lowest >= 0 and highest <= 1 and 1 - room < optimum < most:
        ax.set_xscale("logit")
        ax.xaxis.set_major_formatter("{x:.15g}")
        ax.set_xlim(max(least, 1e-3), min(most, 1 - (1 - optimum) / 100))
    elif lowest >= 0 and least < optimum < room:
        ax.set_xscale("log")
        ax.set_xlim(left := max(least, optimum / 100), highest)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if highest < 1000 * left else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    elif max(abs(optimum), typical := float(np.median(np.abs(ascending)))) < room / 4:
        ax.set_xscale("symlog", linthresh=typical)


def _rounded(threshold: float, scores: Array) -> str:
    """Write a threshold to four digits, or to as many as keep every score on its side."""
    reached = np.count_nonzero(scores >= threshold)
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 17))
    faithful = (text for text in texts if np.count_nonzero(scores >= float(text)) == reached)
    return next(faithful, str(threshold))
