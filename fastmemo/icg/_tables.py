"""The parts that the tables of results share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays

if TYPE_CHECKING:
    import pandas


def mean_and_se(values: Array) -> tuple[Array, Array]:
    """Return the mean over replicas, and its standard error, which is NaN for one replica."""
    mean = values.mean(axis=0)
    if len(values) == 1:
        return mean, np.full_like(mean, np.nan)
    return mean, values.std(axis=0, ddof=1) / math.sqrt(len(values))


def provenance(game: Game, seed: int, replicas: int, rows: int) -> Arrays:
    """Return constant columns that say where a table came from."""
    facts = vars(game) | {"replicas": replicas, "seed": seed}
    return {name: np.broadcast_to(value, rows) for name, value in facts.items()}


def as_frame(columns: Arrays) -> pandas.DataFrame:
    import pandas

    return pandas.DataFrame(columns)
