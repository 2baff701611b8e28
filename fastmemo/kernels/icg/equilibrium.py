"""The Boltzmann weight of the lattices of each width, from a recurrence.

Let W(h) be the weight of the ways to put h empty sites in g gaps, with a factor x for each gap that
is open. Its generating function is ``(1 + x z / (1 - z))**g``, whose derivative shows that

    (h + 1) W(h + 1) = (x (g - h) + 2 h) W(h) + (x - 1) (h - 1) W(h - 1).

Each stretch of h takes a form of this in which rounding errors do not grow.
"""

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel


@kernel
def weight_ratios(gaps: int, x: float, beyond: float, out: NDArray[np.float64]) -> None:
    """Write ``W(h + 1) / W(h)`` for each h.

    ``beyond`` is the ratio that would come next. It is read only if ``len(out)`` exceeds ``gaps``.
    """
    out[0] = ratio = gaps * x
    excess, holes = 0.0, 1
    while holes < len(out) and x * (gaps - holes) + 2 * holes >= 0:
        if x < 1:  # The ratios can be so near 1 that only their excess has the digits.
            excess = ((gaps - 1) * x + (1 - x) * (holes - 1) * excess / (1 + excess)) / (holes + 1)
            ratio = 1 + excess
        else:
            ratio = (x * (gaps - holes) + 2 * holes + (x - 1) * (holes - 1) / ratio) / (holes + 1)
        out[holes], holes = ratio, holes + 1
    for later in range(len(out), holes, -1):
        beyond = (x - 1) * (later - 1) / ((later + 1) * beyond - x * (gaps - later) - 2 * later)
        out[later - 1] = beyond
