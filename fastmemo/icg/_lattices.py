"""Lattices written out site by site, as zeros and ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import as_count, as_numeric, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.icg import EMPTY, NOT_BINARY, lattice_widths

_BYTES_PER_TASK = 2**21


def width(lattice: ArrayLike, axis: int = -1) -> Any:
    """Return the highest occupied index minus the lowest, for each lattice along ``axis``.

    Parameters
    ----------
    lattice
        Zeros and ones, of any numeric type and any number of dimensions.
    axis
        The axis that runs over the sites.

    Returns
    -------
    An int64 array without that axis, or a scalar for a single lattice.

    Raises
    ------
    ValueError
        If a lattice holds any other value, or no particle.

    Examples
    --------
    >>> width([[0, 1, 0, 1, 0], [1, 0, 0, 0, 1]])
    array([2, 4])
    """
    array = as_numeric(lattice, "lattice")
    if array.ndim == 0:
        raise ValueError("lattice must be an array of sites, not a single number")
    axis = as_count(axis, "axis", minimum=-array.ndim, maximum=array.ndim - 1) % array.ndim
    rows = array if axis == array.ndim - 1 else np.moveaxis(array, axis, -1)
    shape = rows.shape[:-1]
    if rows.ndim != 2:
        rows = rows.reshape(math.prod(shape), rows.shape[-1])
    if rows.itemsize == 1:
        rows = rows.view(np.uint8)
    widths = np.empty(len(rows), np.int64)
    if rows.nbytes <= _BYTES_PER_TASK:
        all_have_one = lattice_widths(read_only(rows), widths)
    else:
        parts = spans(len(rows), _BYTES_PER_TASK // rows[0].nbytes + 1)
        all_have_one = all(
            thread_map(lambda p: lattice_widths(read_only(rows[p]), widths[p]), parts)
        )

    if not all_have_one:
        worst = widths.argmin()
        cause = {EMPTY: "has no particle, so no width", NOT_BINARY: "must hold only 0 and 1"}
        index = [str(i) for i in np.unravel_index(worst, shape)]
        index.insert(axis, ":")
        raise ValueError(f"lattice[{', '.join(index)}] {cause[widths[worst]]}")
    return widths if len(shape) == 1 else widths.reshape(shape)[()]
