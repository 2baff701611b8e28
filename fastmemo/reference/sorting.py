"""Twins of `fastmemo.kernels.sorting`, by Python's own `sorted`. Each takes rows as lists."""

from typing import Any

Rows = list[list[Any]]


def stable_order(scores: Rows, descending: bool) -> Rows:
    """The positions that sort each row, with equal scores in their own order."""
    return [sorted(range(len(row)), key=row.__getitem__, reverse=descending) for row in scores]


def best_positions(scores: Rows, descending: bool, top: int) -> Rows:
    """The positions of each row's ``top`` best scores, best first."""
    return [order[:top] for order in stable_order(scores, descending)]


def take_rows(values: Rows, positions: Rows) -> Rows:
    """The values at the given positions of each row."""
    return [[row[i] for i in picks] for row, picks in zip(values, positions, strict=True)]
