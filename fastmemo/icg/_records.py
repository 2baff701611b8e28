"""The arrays that hold a run's state and its records: their shapes, and how their parts add up."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo.icg._engine import engine_of
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, Layout, layout_bytes
from fastmemo.icg._observables import WIDTH_MOMENTS, Observable

Observables = tuple[Observable, ...]


def shared_state_layout(game: Game, observables: Observables, replicas: int) -> Layout:
    """Describe the part of a state that outlives any engine: positions, and running observables."""
    dtype = np.int64 if game.walls == "periodic" else np.int32
    return {"positions": ((replicas, game.particles), dtype)} | {
        each.array: ((replicas, *each._shape(game)), each.dtype)
        for each in observables
        if each.reduction == "running"
    }


def engine_layout(game: Game, replicas: int) -> Layout:
    rows = engine_of(game).layout.items()
    return {name: ((replicas, *shape), dtype) for name, (shape, dtype) in rows}


def record_layout(game: Game, observables: Observables, replicas: int, times: int) -> Layout:
    leading = {"each": (replicas, times), "sum": (times,)}
    return {
        each.array: ((*leading[each.reduction], *each._shape(game)), each.dtype)
        for each in _timed(observables)
    }


class Footprint(NamedTuple):
    """The bytes of a replica's state, of one of its records, and of one time's sums."""

    state: int
    each: int
    sums: int

    def of_records(self, replicas: int, times: int) -> int:
        return times * (replicas * self.each + self.sums)


@functools.lru_cache
def footprint(game: Game, observables: Observables) -> Footprint:
    state = layout_bytes(shared_state_layout(game, observables, 1) | engine_layout(game, 1))
    sums, both = (layout_bytes(record_layout(game, observables, count, 1)) for count in (0, 1))
    return Footprint(state, both - sums, sums)


def require_room(game: Game, observables: Observables, replicas: int, times: int) -> None:
    """Refuse a run whose states and records would not fit in memory."""
    size = footprint(game, observables)
    states = 2 * replicas * size.state
    require_memory(states, f"{replicas:,} replicas", "run fewer replicas at a time")
    require_memory(
        states + size.of_records(replicas, times),
        f"{times:,} records of {replicas:,} replicas",
        "record fewer times (every), or less at each (observe)",
    )


def records_at(observables: Observables, records: Arrays, times: slice | Array) -> Arrays:
    """Return the records with these indices in time. A slice gives views."""
    cuts: dict[str, Any] = {"each": np.s_[:, times], "sum": times}
    return {each.array: records[each.array][cuts[each.reduction]] for each in _timed(observables)}


def room_in(observables: Observables, whole: Arrays, replicas: Any, times: slice) -> Arrays:
    """Return zeros for a part that `add_records` takes. Where it can, that is the whole's own."""
    room = {}
    for each in _timed(observables):
        if each.reduction == "sum":
            room[each.array] = np.zeros(whole[each.array][times].shape, each.dtype)
        else:
            room[each.array] = np.ascontiguousarray(whole[each.array][replicas, times])
    return room


def clear_records(observables: Observables, whole: Arrays, times: slice) -> None:
    for part in records_at(observables, whole, times).values():
        part[...] = 0


def add_records(
    observables: Observables, whole: Arrays, part: Arrays, replicas: Any, times: slice
) -> None:
    """Put some replicas' records for some times into the whole.

    All sums are of integers, so the order in which the parts arrive changes nothing.
    """
    for each in _timed(observables):
        if each.reduction == "each":
            whole[each.array][replicas, times] = part[each.array]
        else:
            whole[each.array][times] += part[each.array]


def _timed(observables: Observables) -> list[Observable]:
    return [each for each in (WIDTH_MOMENTS, *observables) if each.reduction != "running"]
