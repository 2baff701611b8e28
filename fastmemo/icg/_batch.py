"""The unit of work: a few replicas, played for a while, wherever there is a processor."""

import decimal
import functools
import time
from dataclasses import dataclass

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.icg._game import Game
from fastmemo.icg._records import new_records, record_layout
from fastmemo.kernels.icg import CERTAIN, STREAM_VERSION, Records, Rules, State, advance

_COLDEST = 100.0  # exp(-100) is already far below the engine's smallest chance, 2**-64


@dataclass(frozen=True)
class Batch:
    """Replicas to take from step ``now`` to ``stop``, recording ``observe`` at ``times``."""

    game: Game
    observe: tuple[str, ...]
    state: State
    now: int
    stop: int
    times: Array
    stream_version: int


@dataclass(frozen=True)
class Outcome:
    """Where a batch ended, what it recorded, and how long that took."""

    state: State
    records: Records
    seconds: float


def play_batch(batch: Batch) -> Outcome:
    """Play a batch without changing it, so that an executor may safely run it twice."""
    if batch.stream_version != STREAM_VERSION:
        raise RuntimeError("a worker has a version of fastmemo with another random stream")
    began = time.perf_counter()
    state = State(*(array.copy() for array in batch.state))
    replicas, sites = len(state.positions), batch.game.sites
    records = new_records(record_layout(batch.observe, replicas, len(batch.times), sites))
    advance(rules_of(batch.game), state, batch.now, batch.stop, read_only(batch.times), records)
    return Outcome(state, records, time.perf_counter() - began)


@functools.lru_cache
def rules_of(game: Game) -> Rules:
    """Put a game in the engine's terms."""
    # Decimal's exp is correctly rounded, so every machine in a cluster gets the same chances.
    with decimal.localcontext(decimal.Context(prec=40, rounding=decimal.ROUND_HALF_EVEN, traps=[])):
        beta = decimal.Decimal(max(-_COLDEST, min(game.beta, _COLDEST)))
        factors = [(-beta * change).exp() for change in (-1, 0, 1)]
        if game.dynamics == "glauber":
            chances = [factor / (1 + factor) for factor in factors]
        else:
            chances = [min(factor, decimal.Decimal(1)) for factor in factors]
        likeliest = max(chances)
        live, falls, stays, rises = (
            np.uint64(min(int(chance * 2**64), int(CERTAIN)))
            for chance in (likeliest * 2 / 3, *(chance / likeliest for chance in chances))
        )
    sticky, thermal = game.walls == "sticky", game.beta != 0
    return Rules(game.sites, game.moves, sticky, thermal, live, (falls, stays, rises))
