"""Cross-validation of a fixed process, with one fold in each lane of a vector.

``labels`` gives the fold that removes each point. A call serves the `LANES` folds from
``first_fold`` on, which is a multiple of `LANES`. NaN in ``y`` is missing from every fold.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import BLOCK, Floats, Four, fill_decays, next_block
from fastmemo.kernels.timeseries.kalman import advance_one, join
from fastmemo.kernels.timeseries.splits import Labels

LANES = 16


@kernel(inline=True)
def _lane_folds(first_fold: int) -> simd.Vector:
    folds = simd.stack_array(LANES, np.int64)
    for lane in range(LANES):
        folds[lane] = first_fold + lane
    return simd.load(folds, 0, LANES)


@kernel
def filter_folds(
    gaps: Floats,
    y: Floats,
    labels: Labels,
    first_fold: int,
    process: Four,
    backward: bool,
    removed: Floats,
    missing: Floats,
) -> None:
    """Write what the points before each point say of it, in the folds that lack it.

    The folds are disjoint, so ``removed[2, point]`` needs room for one belief a point. Its entries
    mean nothing where none of these folds removes the point. ``missing[2, :]`` takes the beliefs
    of all `LANES` folds at each NaN in turn.
    """
    centre, rate, signal, noise = process
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    folds = _lane_folds(first_fold)
    mean, variance = simd.splat(0.0, LANES), simd.splat(1.0, LANES)
    missing_count = missing.shape[1] // LANES
    slot = missing_count - 1 if backward else 0
    for done in range(0, len(y), BLOCK):
        start, size, first, step = next_block(done, len(y), backward)
        fill_decays(gaps, start + backward, rate, decays, renewals)
        for count in range(size):
            i = np.uint64(first + step * count)
            point, decay = np.uint64(start) + i, decays[i]
            mean = mean * decay
            variance = simd.multiply_add(variance, decay * decay, renewals[i])
            if np.isnan(y[point]):
                simd.store(missing, slot * LANES, mean)
                simd.store(missing, (missing_count + slot) * LANES, variance)
                slot += step
                continue
            lane = min(np.uint64(labels[point] - first_fold), np.uint64(LANES - 1))
            removed[0, point], removed[1, point] = mean[lane], variance[lane]

            sees = folds != labels[point]
            weight = variance / simd.multiply_add(variance, signal, noise)
            gain = simd.where(sees, weight * signal, 0.0)
            mean = simd.multiply_add(gain, (y[point] - centre) - mean, mean)
            variance = simd.where(sees, weight * noise, variance)


@kernel
def join_beliefs(forward: Floats, backward: Floats, centre: float) -> None:
    """Replace the means in ``forward[2, point]`` by the posterior means that both filters give."""
    means, variances = forward[0], forward[1]
    for i in range(len(means)):
        means[i] = centre + join(means[i], variances[i], backward[0, i], backward[1, i])[0]


@kernel
def forecast_folds(
    gaps: Floats,
    y: Floats,
    labels: Labels,
    first_fold: int,
    process: Four,
    removed: Floats,
    missing: Floats,
    last_means: Floats,
) -> None:
    """Filter each fold's reconstructed series, and write the mean at its end.

    A fold has ``removed[point]`` where it removed a point, and its lane of ``missing`` where
    there was none. No series has a hole, so all share one variance.
    """
    centre, rate, signal, noise = process
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    folds = _lane_folds(first_fold)
    mean, top, bottom, slot = simd.splat(0.0, LANES), 0.0, 1.0, 0
    for start in range(0, len(y), BLOCK):
        fill_decays(gaps, start, rate, decays, renewals)
        for i in range(min(BLOCK, len(y) - start)):
            point, decay = np.uint64(start + i), decays[i]
            if np.isnan(y[point]):
                value = simd.load(missing, slot * LANES, LANES)
                slot += 1
            else:
                value = simd.where(folds == labels[point], removed[point], y[point])
            top, bottom, weight = advance_one(top, bottom, decay, renewals[i], signal, noise)
            error = simd.multiply_add(mean, -decay, value - centre)
            mean = simd.multiply_add(error, signal * weight, mean * decay)
    simd.store(last_means, 0, mean)
