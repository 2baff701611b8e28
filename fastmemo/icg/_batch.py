"""The unit of work: a few replicas, played for a while, wherever there is a processor."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.icg._engine import engine_of
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, zeros
from fastmemo.icg._observables import WIDTH_MOMENTS, Custom
from fastmemo.icg._records import Observables, record_layout
from fastmemo.kernels.icg import Probes, Records, entry_point


@dataclass(frozen=True)
class Batch:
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


@dataclass(frozen=True)
class PlayedBatch:
    """Where a batch ended, what it recorded, and how long that took."""

    state: Arrays
    records: Arrays
    seconds: float


def play_batch(batch: Batch) -> PlayedBatch:
    """Play a batch without changing it, so that an executor may safely run it twice."""
    game, engine = batch.game, engine_of(batch.game)
    if batch.stream_version != engine.stream_version:
        raise RuntimeError("a worker has a version of fastmemo with another random stream")
    began = time.perf_counter()
    state = {name: array.copy() for name, array in batch.state.items()}
    shape = len(state["positions"]), len(batch.times)
    records = zeros(record_layout(game, batch.observables, *shape))

    fields: dict[str, Any] = {}
    customs = [each for each in batch.observables if isinstance(each, Custom)]
    for each in (WIDTH_MOMENTS, *batch.observables):
        if not isinstance(each, Custom):
            values = (state if each.reduction == "running" else records)[each.array]
            fields |= each.wiring(game, values, batch.start)
    if customs:  # They share one array, since a kernel takes a fixed number of them.
        entries = [entry_point(each.function) for each in customs]
        fields["functions"] = np.array([entry.address for entry in entries], np.int64)
        fields["custom"] = np.zeros((len(customs), *shape))
        fields["argument"] = argument = np.zeros(game.particles + 1, np.int64)
        records.update(zip((each.array for each in customs), fields["custom"], strict=True))
    probed = {name: fields.pop(name) for name in Probes._fields if name in fields}
    probes = Probes(game.sites, **probed) if probed else None

    engine.advance(state, batch.now, batch.stop, read_only(batch.times), Records(**fields), probes)
    if customs and argument[-1]:
        for each in customs:
            each.at(argument[:-1])
        raise RuntimeError("a Custom function raised an error that did not recur")
    return PlayedBatch(state, records, time.perf_counter() - began)
