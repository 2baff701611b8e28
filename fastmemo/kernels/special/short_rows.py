"""The sweep for rows too short to fill vectors. It turns them into columns, a tile at a time."""

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special import WRITES_ENTRIES
from fastmemo.kernels.special.columns import sweep_columns
from fastmemo.kernels.special.runs import Array
from fastmemo.kernels.special.summaries import TILE
from fastmemo.kernels.special.transpose import transpose
from fastmemo.kernels.special.variants import if_given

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
    weight_columns = if_given(weights, simd.stack_array(_TILE_ENTRIES, x.dtype))
    rows = len(x) // length
    tile_rows = min(_TILE_ENTRIES // length & -16, TILE)
    for first in range(0, rows, tile_rows):
        count, start = min(tile_rows, rows - first), first * length
        transpose(x[start:], count, length, columns)
        if weights is not None:
            transpose(weights[start:], count, length, weight_columns)
        tile = columns[: count * length]
        results = tile if steps & WRITES_ENTRIES else out[first:]
        sweep_columns(
            tile, weight_columns, beta, steps, results, summary[first:], length, count, 0, count
        )
        if steps & WRITES_ENTRIES:
            transpose(tile, length, count, out[start:])
