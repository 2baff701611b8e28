"""How the process forgets, and what follows from that alone."""

import math

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.precision import polynomial

Floats = NDArray[np.float64]
Four = tuple[float, float, float, float]

BLOCK = 256
"""The points whose decays are computed at once, ahead of the recursion that needs them."""

WIDTH = 16

LEAST_RENEWAL = 1e-60
"""Stands in for zero at a repeated time, so that a filter without noise never divides by zero."""

FORGOTTEN = 200.0
"""Decays over more length scales count as zero. Their powers would be slow, subnormal numbers."""

# Below this many length scales, 1 - decay loses digits, and its series is quicker too.
_SHORT = 0.5
_LOSS_SERIES = tuple((-1) ** k / math.factorial(k + 1) for k in range(14))


@kernel(inline=True)
def decay_and_renewal(elapsed: simd.Vector) -> tuple[simd.Vector, simd.Vector]:
    """Return ``exp(-elapsed)``, and ``1 - exp(-2 elapsed)``: the share of variance that is new."""
    short = elapsed < _SHORT
    decay = loss = elapsed
    if simd.any_lane(short):
        loss = elapsed * polynomial(elapsed, _LOSS_SERIES)
        decay = 1.0 - loss
    if simd.any_lane(~short):
        far = simd.where(elapsed < FORGOTTEN, exp(-simd.minimum(elapsed, FORGOTTEN)), 0.0)
        decay, loss = simd.where(short, decay, far), simd.where(short, loss, 1.0 - far)
    return decay, simd.multiply_add(loss, decay, loss)


@kernel
def fill_decays(gaps: Floats, start: int, rate: float, decays: Floats, renewals: Floats) -> None:
    """Fill two arrays of `BLOCK` entries for the gaps from ``start`` on, while there are any."""
    for i in range(start, min(start + BLOCK, len(gaps)), WIDTH):
        decay, renewal = decay_and_renewal(simd.load_padded(gaps, i, len(gaps), 0.0, WIDTH) * rate)
        simd.store(decays, i - start, decay)
        simd.store(renewals, i - start, simd.maximum(renewal, LEAST_RENEWAL))


@kernel(inline=True)
def next_block(done: int, length: int, backward: bool) -> tuple[int, int, int, int]:
    """Return the start and size of a pass's next block, and the first offset and step in it."""
    size = min(BLOCK, length - done)
    return (length - done - size, size, size - 1, -1) if backward else (done, size, 0, 1)


@kernel
def correlate(gaps: Floats, rate: float, values: Floats) -> None:
    """Turn independent standard normal ``values`` into a path of unit variance, in place."""
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    state = 0.0
    for start in range(0, len(values), BLOCK):
        fill_decays(gaps, start, rate, decays, renewals)
        block = values[start : start + BLOCK]
        for i in range(len(block)):
            state = simd.multiply_add(decays[i], state, math.sqrt(renewals[i]) * block[i])
            block[i] = state
