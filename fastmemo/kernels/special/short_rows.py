"""The sweep for rows too short to fill vectors. It turns them into columns, a tile at a time."""

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special import WRITES_ENTRIES
from fastmemo.kernels.special.columns import sweep_columns
from fastmemo.kernels.special.runs import Array
from fastmemo.kernels.special.summaries import TILE
from fastmemo.kernels.special.transpose import transpose_each
from fastmemo.kernels.special.variants import frozen, if_given

_TILE_ENTRIES = 2048


@kernel
def sweep_short_rows(
    x: Array,
    weights: Array | None,
    beta: float | None,
    steps: int,
    out: Array,
    summary: Array,
    length: int,
) -> None:
    """`sweep_rows` for rows of at most 128 entries."""
    columns = simd.stack_array(_TILE_ENTRIES, x.dtype)
    weight_columns = simd.stack_array(_TILE_ENTRIES, x.dtype)
    weight_tile = if_given(weights, frozen(weight_columns))
    rows = len(x) // length
    tile_rows = min(_TILE_ENTRIES // length & -16, TILE)
    for first in range(0, rows, tile_rows):
        count = min(tile_rows, rows - first)
        start, stop = first * length, (first + count) * length
        transpose_each(frozen(x[start:stop]), count, length, columns)
        if weights is not None:
            transpose_each(frozen(weights[start:stop]), count, length, weight_columns)
        tile = frozen(columns[: stop - start])
        results = columns if steps & WRITES_ENTRIES else out[first:]
        sweep_columns(
            tile, weight_tile, beta, steps, results, summary[first:], length, count, 0, count
        )
        if steps & WRITES_ENTRIES:
            transpose_each(tile, length, count, out[start:])
