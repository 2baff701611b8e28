"""Values of polynomials in Newton form, and their coefficients in powers of x."""

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.double_double import multiply_then_add, scaled_difference
from fastmemo.kernels.polynomial.points import BLOCK, Floats
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.kernels.simd import load_padded, splat, store_partial, where


@kernel
def evaluate(fits: Fits, first: int, x: Floats, out: Floats) -> None:
    """Write the values at ``x`` of the columns from ``first`` on, one to each row of ``out``."""
    nodes, scales, newton = fits.nodes, fits.scales, fits.newton
    count, degree = len(x), len(newton) - 1
    for row in range(len(out)):
        column = first + row
        own = min(column, nodes.shape[1] - 1)
        for i in range(0, count, BLOCK):
            xs = load_padded(x, i, count, 0.0, BLOCK)
            high = where(xs == xs, newton[degree, 0, column], xs)
            low = splat(newton[degree, 1, column], BLOCK)
            for k in range(degree - 1, -1, -1):
                ratio = scaled_difference(xs, nodes[k, own], scales[k, own])
                term = newton[k, 0, column], newton[k, 1, column]
                high, low = multiply_then_add((high, low), ratio, term)
                # At an outlier that is a node, the higher terms may overflow. They count for 0.
                high, low = where(ratio[0] == 0, term[0], high), where(ratio[0] == 0, term[1], low)
            # An overflow leaves NaN in `low`, and infinity in `high`.
            values = where(low == low, high + low, high)
            store_partial(out, row * count + i, (row + 1) * count, values)


@kernel
def expand(fits: Fits, origin: float, rows: Floats, out: Floats) -> None:
    """Turn ``rows[row, :, column]``, in the fits' bases, into powers of ``origin + x``.

    ``out`` starts at zero.
    """
    order = rows.shape[1]
    for row in range(len(rows)):
        for k in range(order - 1, -1, -1):
            for column in range(rows.shape[2]):
                own = min(column, fits.nodes.shape[1] - 1)
                carry = rows[row, k, column]
                for j in range(order - k):
                    scaled = out[row, j, column] * fits.scales[k, own]
                    out[row, j, column] = carry - scaled * (origin + fits.nodes[k, own])
                    carry = scaled
