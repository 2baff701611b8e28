"""Binary search. `numpy.searchsorted` takes much longer to compile."""

from typing import Any

from fastmemo._jit import kernel


@kernel(inline=True)
def first_reaching(ascending: Any, low: int, high: int, value: Any, slope: int) -> int:
    """Return the first ``i`` in ``low:high`` with ``ascending[i] - slope * i >= value``.

    If there is none, return ``high``. With ``slope`` 0, that is a plain search of sorted values.
    """
    while low < high:
        middle = (low + high) >> 1
        entry = ascending[middle]
        if entry - slope * middle < value if slope else entry < value:
            low = middle + 1
        else:
            high = middle
    return low
