"""Counting, ranking and resampling for `fastmemo.metrics`."""
