"""The unit of work: a few replicas, played for a while, wherever there is a processor."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.icg._engine import engine_of
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, zeros
from fastmemo.icg._observables import WIDTH_MOMENTS, Custom
from fastmemo.icg._records import Observables, record_layout
from fastmemo.kernels.icg import Probes, Records, Request, entry_point


class Batch(NamedTuple):
    """Replicas to take from step ``now`` to ``stop``, recording ``observables`` at ``times``."""

    game: Game
    observables: Observables
    start: Array | None
    """Their positions at step 0, if an observable reads them."""
    state: Arrays
    now: int
    stop: int
    times: Array
    stream_version: int
    patience: float = math.inf
    """The seconds after which to raise `OverrunError`."""


class PlayedBatch(NamedTuple):
    """Where a batch ended, what it recorded, and how long that took."""

    state: Arrays
    records: Arrays
    seconds: float


class OverrunError(Exception):
    """A batch took far longer than planned. Its argument is a step that it reached in good time."""


def play_copy(batch: Batch) -> PlayedBatch:
    """Play a batch without changing it, so that an executor may safely run it twice."""
    if batch.stream_version != engine_of(batch.game).stream_version:
        raise RuntimeError("a worker has a version of fastmemo with another random stream")
    state = {name: array.copy() for name, array in batch.state.items()}
    layout = record_layout(batch.game, batch.observables, len(state["positions"]), len(batch.times))
    return play_batch(batch._replace(state=state), zeros(layout), lambda: False)


def play_batch(batch: Batch, records: Arrays, is_abandoned: Callable[[], bool]) -> PlayedBatch:
    """Play a batch's state in place, and fill ``records``, which start as zeros."""
    game, state, began = batch.game, batch.state, time.perf_counter()
    fields: dict[str, Any] = {}
    customs = []
    for each in (WIDTH_MOMENTS, *batch.observables):
        if isinstance(each, Custom):
            customs.append(each)
        else:
            values = (state if each.reduction == "running" else records)[each.array]
            fields |= each._wiring(game, values, batch.start)
    if customs:  # They share one array, since a kernel takes a fixed number of them.
        entries = [entry_point(each.function) for each in customs]
        fields["functions"] = np.array([entry.address for entry in entries], np.int64)
        fields["custom"] = np.zeros((len(customs), len(state["positions"]), len(batch.times)))
        fields["argument"] = argument = np.zeros(game.particles + 1, np.int64)
        records.update(zip((each.array for each in customs), fields["custom"], strict=True))
    probed = {name: fields.pop(name) for name in fields.keys() - Records._fields}
    probes = Probes(game.sites, **probed) if probed else None

    request = Request(batch.now, batch.stop, read_only(batch.times), Records(**fields), probes)
    reached = batch.now
    for step in engine_of(game).advance(state, request):
        seconds = time.perf_counter() - began
        if is_abandoned():
            break
        if seconds < batch.patience / 2 or reached == batch.now:
            reached = step
        elif seconds > batch.patience and reached < batch.stop:
            raise OverrunError(reached)
    if customs and argument[-1]:
        for each in customs:
            each._at(argument[:-1])
        raise RuntimeError("a Custom function raised an error that did not recur")
    return PlayedBatch(state, records, time.perf_counter() - began)
