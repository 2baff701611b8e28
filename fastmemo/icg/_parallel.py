"""The engine that updates alternate bonds together."""

import math
from collections.abc import Iterable

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._game import Game, acceptance, in_units
from fastmemo.icg._layouts import Arrays, Layout
from fastmemo.kernels.icg import (
    Request,
    SweepRules,
    advance_in_sweeps,
    new_strip,
    seed_generators,
)
from fastmemo.kernels.icg.bitplanes import CHUNK_SITES, CHUNK_WORDS, WORD_SITES
from fastmemo.kernels.icg.generator import GENERATOR_WORDS, LANES


class Parallel:
    """The `Engine` of ``update="parallel"``."""

    def __init__(self, game: Game) -> None:
        self.rules = SweepRules(
            sites=game.sites,
            words=game.sites // WORD_SITES + 1,
            moves=game.moves,
            sticky=game.walls == "sticky",
            glauber=game.dynamics == "glauber",
            beta_sign=int(np.sign(game.beta)),
            uphill=in_units(min(acceptance(game))),
        )
        lanes = min(self.rules.words, CHUNK_WORDS)
        self.layout: Layout = {"generator": ((4, lanes), np.uint64)}
        self.stream_version = 1
        self.together = CHUNK_WORDS // lanes
        self.sweeps_per_step = float(game.moves)
        chunks = game.sites / CHUNK_SITES + 1 / self.together
        self.step_seconds = game.moves * chunks * (2e-7 if game.beta else 2e-8)
        self.stop_seconds = game.particles * 4e-9 + chunks * 1e-7  # to and from bits
        self.listing_seconds = game.particles * 1e-9
        self.fewest_steps = math.ceil(self.stop_seconds / self.step_seconds)

    def seed(self, state: Arrays, key: Array, replica_ids: Array, steps: Array) -> None:
        # A replica's lanes are those of several of the sequential engine's generators.
        shares = CHUNK_WORDS // LANES
        words = np.empty((len(replica_ids), GENERATOR_WORDS), np.uint64)
        for first in range(0, state["generator"].shape[2], LANES):
            seed_generators(key, shares * replica_ids + first // LANES, words)
            lanes = state["generator"][:, :, first : first + LANES]
            lanes[:, :3] = words[:, :-1].reshape(-1, 3, LANES)[:, :, : lanes.shape[2]]
            lanes[:, 3] = words[:, -1:]

    def check(self, state: Arrays, steps: Array) -> None:
        """Any bits are a generator's state, and none becomes an index."""

    def advance(self, state: Arrays, request: Request) -> Iterable[int]:
        strip, seats = new_strip(self.rules)
        advance_in_sweeps(
            self.rules, strip, seats, state["positions"], state["generator"], *request
        )
        return ()
