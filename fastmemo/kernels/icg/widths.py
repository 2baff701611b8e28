"""The width of lattices that are given site by site."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

EMPTY = -1
NOT_BINARY = -2


@kernel
def lattice_widths(lattices: NDArray[Any], out: NDArray[np.int64]) -> bool:
    """Write the width of each row, or `EMPTY` or `NOT_BINARY`. Return whether all have one."""
    sites, lanes = lattices.shape[1], simd.lanes(lattices)
    zeros = simd.splat(lattices.dtype.type(0), lanes)
    all_have_one = True
    for row in range(len(lattices)):
        lowest, highest, strays = sites, -1, np.uint64(0)
        for site in range(0, sites, lanes):
            at = row * sites + site
            # Reading on into the next row, and ignoring it, is cheaper than a partial load.
            if at + lanes <= lattices.size:
                values = simd.load(lattices, at, lanes)
            else:
                values = simd.load_partial(lattices, at, lattices.size, zeros)
            inside = np.uint64((1 << min(sites - site, lanes)) - 1)
            occupied = simd.lane_bits(values == 1) & inside
            strays |= (simd.lane_bits(values != 0) & inside) ^ occupied
            found = occupied != 0
            first = site + np.int64(simd.trailing_zeros(occupied))
            lowest = min(lowest, simd.where(found, first, sites))
            highest = simd.where(found, site + 63 - np.int64(simd.leading_zeros(occupied)), highest)
        out[row] = NOT_BINARY if strays else max(highest - lowest, EMPTY)
        all_have_one &= out[row] >= 0
    return all_have_one
