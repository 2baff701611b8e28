"""The arrays that hold what a run observes: their shapes, and how their parts add up."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from fastmemo._arrays import as_choice
from fastmemo.kernels.icg import Records

OBSERVABLES = ("width", "energy", "lattice", "density")
PER_REPLICA = ("width", "energy", "lattice")
SUMMED = ("occupancy", "width_moments")

Layout = dict[str, tuple[tuple[int, ...], Any]]


def as_observe(observe: Any) -> tuple[str, ...]:
    """Check an ``observe`` argument, and put it in a fixed order."""
    if isinstance(observe, str):
        observe = [observe]
    if not isinstance(observe, Iterable):
        raise TypeError(f"observe must be a list of names, not {observe!r}")
    chosen = {as_choice(name, "observe", OBSERVABLES) for name in observe}
    return tuple(name for name in OBSERVABLES if name in chosen)


def record_layout(observe: Collection[str], replicas: int, times: int, sites: int) -> Layout:
    """Return the shape and dtype of each array in `Records`."""

    def rows(name: str, count: int) -> int:
        return count if name in observe else 0

    return {
        "width": ((rows("width", replicas), times), np.int64),
        "energy": ((rows("energy", replicas), times), np.int64),
        "lattice": ((rows("lattice", replicas), times, sites), np.int8),
        "occupancy": ((rows("density", times), sites), np.int32),
        "width_moments": ((times, 2), np.int64),
        "area": ((rows("area", replicas),), np.int64),
    }


def layout_bytes(layout: Layout) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


def new_records(layout: Layout) -> Records:
    return Records(**{name: np.zeros(shape, dtype) for name, (shape, dtype) in layout.items()})


def first_records(records: Records, count: int) -> Records:
    """Return views of the first ``count`` times."""
    return records._replace(
        **{name: getattr(records, name)[:, :count] for name in PER_REPLICA},
        **{name: getattr(records, name)[:count] for name in SUMMED},
    )


def add_records(whole: Records, part: Records, replicas: Any, times: slice) -> None:
    """Put some replicas' records for some times into the whole.

    All sums are of integers, so the order in which the parts arrive changes nothing.
    """
    for name in PER_REPLICA:
        if len(getattr(part, name)):
            getattr(whole, name)[replicas, times] = getattr(part, name)
    for name in SUMMED:
        getattr(whole, name)[times] += getattr(part, name)
    if len(part.area):
        whole.area[replicas] += part.area
