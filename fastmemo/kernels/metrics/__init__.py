"""Counting, ranking and resampling for `fastmemo.metrics`."""

from fastmemo._jit import kernel

TASK = 2**14
"""The samples in one task of a pass that threads share."""


@kernel(inline=True)
def task_count(samples: int) -> int:
    """Return the number of tasks in such a pass."""
    return -(-samples // TASK)
