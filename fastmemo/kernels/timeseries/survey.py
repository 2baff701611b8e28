"""Single passes that check a series and prepare it for the filters."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import WIDTH, Floats


@kernel
def measure_gaps(t: Floats, gaps: Floats) -> tuple[bool, bool]:
    """Fill ``gaps``. Return whether ``t`` is in order (NaN is not), and whether it repeats."""
    gaps[0] = gaps[len(t)] = np.inf
    later, inner = t[1:], gaps[1:]
    falls = repeats = 0
    for i in range(len(later)):
        gap = inner[i] = later[i] - t[i]
        falls += not gap >= 0
        repeats += gap == 0
    return falls == 0, repeats > 0


@kernel
def survey_values(y: Floats) -> tuple[float, bool]:
    """Return the largest magnitude, and whether any value is NaN."""
    largest = missing = simd.splat(0.0, WIDTH)
    for i in range(0, len(y), WIDTH):
        values = simd.load_padded(y, i, len(y), 0.0, WIDTH)
        largest = simd.maximum(simd.absolute(values), largest)
        missing = simd.where(values == values, missing, 1.0)
    return simd.lane_max(largest), simd.lane_max(missing) > 0


@kernel
def drop_missing(t: Floats, y: Floats, known_t: Floats, known_y: Floats) -> int:
    """Copy the points whose ``y`` is not NaN, and return their number."""
    count = np.uint64(0)
    for i in range(len(y)):
        known_t[count], known_y[count] = t[i], y[i]
        count += np.uint64(y[i] == y[i])
    return int(count)
