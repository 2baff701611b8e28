"""Pictures of `fastmemo.metrics` results."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fastmemo.plot._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmemo._arrays import Array
    from fastmemo.metrics import ConfusionSweep


_LARGEST_DRAWN = 1e300  # matplotlib's axis limits overflow near the largest float


def threshold_sweep(sweep: ConfusionSweep, *, alpha: float = 0.5, ax: Axes | None = None) -> Axes:
    """Draw PCC, TPR and TNR against the threshold, and mark the highest PCC.

    Parameters
    ----------
    sweep : ConfusionSweep
        From `fastmemo.metrics.confusion_sweep`. Infinite thresholds are not drawn.
    alpha : float
        The weight of the positive class in the PCC.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from fastmemo.metrics import confusion_sweep
    >>> threshold_sweep(confusion_sweep([0, 0, 1, 1], [0.1, 0.3, 0.7, 0.9])).get_xlabel()
    'Threshold'
    """
    from fastmemo.metrics import ConfusionSweep

    if not isinstance(sweep, ConfusionSweep):
        raise TypeError(f"sweep must be the result of confusion_sweep, not {type(sweep).__name__}")
    pcc, best = sweep.pcc(alpha), sweep.best(alpha)
    thresholds = sweep.thresholds.astype(np.float64)
    drawn = np.flatnonzero(np.abs(thresholds) < _LARGEST_DRAWN)
    drawn = drawn[thresholds[drawn].argsort(kind="stable")]

    ax = axes_or_new(ax)
    # Between two scores, a threshold does what the upper one does.
    style = "steps-pre" if sweep.complete else "default"
    for name, rate, width in (("PCC", pcc, 2.2), ("TPR", sweep.tpr, 1.2), ("TNR", sweep.tnr, 1.2)):
        ax.plot(thresholds[drawn], rate[drawn], drawstyle=style, linewidth=width, label=name)
    label = f"Best in-sample PCC {best.pcc:.3f}, at {_rounded(best.threshold, thresholds)}"
    if abs(best.threshold) < _LARGEST_DRAWN:
        ax.axvline(best.threshold, color="black", linestyle=":", linewidth=1)
        ax.plot(float(best.threshold), best.pcc, "o", color="black", label=label)
    else:
        ax.axhline(best.pcc, color="black", linestyle=":", linewidth=1, label=label)
    ax.set(xlabel="Threshold", ylabel="Probability", ylim=(-0.02, 1.02))
    # Searching for the best place is slow beside a million points.
    ax.legend(loc="best" if len(drawn) < 10_000 else "lower center")
    return ax


def _rounded(threshold: float, scores: Array) -> str:
    """Write a threshold to four digits, or to as many as keep every score on its side."""
    reached = np.count_nonzero(scores >= threshold)
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 17))
    faithful = (text for text in texts if np.count_nonzero(scores >= float(text)) == reached)
    return next(faithful, str(threshold))
