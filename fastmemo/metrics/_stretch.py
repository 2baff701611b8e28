"""The stretch of a sweep that can hold the best threshold, found without sorting the rest."""

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.bins import BIN_COUNT, assign_bins, find_in_bins
from fastmemo.metrics._gain import Goal
from fastmemo.metrics._levels import Levels, find_levels
from fastmemo.metrics._samples import SPAN, Samples
from fastmemo.metrics._tables import cross_tabulate

_BINNED_FROM = 30_000
_PILOT_SIZE = 500
_WEIGHT_SLACK = 1e-6  # more than the relative rounding of any sum of weights


def find_stretch(samples: Samples, goal: Goal) -> tuple[Levels, tuple[float, float], Levels]:
    """Return levels that hold the optimum, the last one's (tn, fn), and an outline of the sweep.

    A histogram outlines a large input. Its bin ``i`` lies between levels ``i`` and ``i + 1``.
    """
    if len(samples.scores) < _BINNED_FROM:
        levels = find_levels(samples)
        return levels, (0, 0), levels
    bins = _bin_scores(samples.scores)
    classes = samples.positive.view(np.uint8)
    histogram = cross_tabulate(bins, classes, samples.weights, (BIN_COUNT, 2))
    edges = np.zeros((2, BIN_COUNT + 1), histogram.dtype)
    np.cumsum(histogram.T, axis=1, out=edges[:, 1:])
    outline = Levels(np.arange(BIN_COUNT + 1)[::-1], *edges)
    first, last = _contending_bins(outline, goal)

    def find(span: slice) -> Array:
        indices = np.empty(span.stop - span.start, np.intp)
        return indices[: find_in_bins(bins[span], first, last, indices)] + span.start

    levels = find_levels(samples.take(np.concatenate(thread_map(find, spans(len(bins), 4 * SPAN)))))
    levels.fp[:] += outline.fp[first]
    levels.tp[:] += outline.tp[first]
    return levels, tuple(histogram[last + 1 :].sum(axis=0).tolist()), outline


def _contending_bins(outline: Levels, goal: Goal) -> tuple[int, int]:
    """Return a range of bins that holds every optimum and its two neighbours."""
    _, fp, tp = outline
    gain = goal.gain(fp.item(-1), tp.item(-1))
    attained = gain.at(fp, tp).max()
    if fp.dtype.kind == "f":
        attained -= _WEIGHT_SLACK * (gain.per_fp * fp[-1] + gain.per_tp * tp[-1])
    # At best, all the positives in a bin score above all its negatives.
    contenders = np.flatnonzero(gain.at(fp[:-1], tp[1:]) >= attained)
    return contenders.item(0), contenders.item(-1)


def _bin_scores(scores: Array) -> Array:
    """Bin the scores around the median of a few. A poor choice costs only time."""
    pilot = scores[:: len(scores) // _PILOT_SIZE + 1].astype(np.float64)
    finite = np.sort(pilot[np.isfinite(pilot)]).tolist() or [0.0]
    centre = finite[len(finite) // 2]
    # The reach ignores outliers, such as a huge number that stands for "no score".
    trim = len(finite) // 100
    reach = 4 * max(finite[-1 - trim] - centre, centre - finite[trim]) or 1.0
    bins = np.empty(len(scores), np.uint16)
    thread_map(
        lambda span: assign_bins(scores[span], centre, reach, bins[span]), spans(len(scores), SPAN)
    )
    return read_only(bins)
