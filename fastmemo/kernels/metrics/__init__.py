"""Counting, ranking and resampling for `fastmemo.metrics`."""

TASK = 2**14
"""The samples in one task of a pass that threads share."""
