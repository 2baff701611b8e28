"""Counting, ranking and resampling for `fastmemo.metrics`."""

TASK = 2**14
"""The samples in one task of a pass that threads share."""


def task_count(samples: int) -> int:
    """Return the number of tasks in such a pass."""
    return -(-samples // TASK)
