"""The engine that makes one move after another."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._game import Game, acceptance, in_units
from fastmemo.icg._layouts import Arrays, Layout, require
from fastmemo.kernels.icg import (
    BLOCK_MOVES,
    COLD_CURSOR,
    CURSOR,
    GENERATOR_WORDS,
    Request,
    Rules,
    State,
    advance,
    seed_generators,
)

# A sparse block is 128 waits, none more than 37 times the mean, which is at most 3 / share.
_LONGEST_SPARSE_BLOCK = 128 * 38 * 3
_COLD_BEYOND = 2.0  # Only a beta farther from zero allows cold blocks.
_NO_ORDERS = np.empty((0, 0), np.uint32)


class Sequential:
    """The `Engine` of ``update="sequential"``."""

    def __init__(self, game: Game) -> None:
        self.game, self.rules = game, _rules_of(game)
        self.layout: Layout = {
            "generator": ((GENERATOR_WORDS,), np.uint64),
            "block": ((CURSOR.itemsize // 8,), np.int64),
        }
        self.stream_version = 1
        if self.rules.may_turn_cold:
            most_moves = 2 * min(game.particles, game.sites - game.particles)
            self.layout |= {
                "cold": ((COLD_CURSOR.itemsize // 8,), np.int64),
                "order": ((most_moves,), np.uint32),
            }
            self.stream_version = 2
        self.sweeps_per_step = game.moves / (3 * game.particles)
        self.step_seconds = game.moves * 3e-9
        # A copy of the positions and a block, and in a cold game the remaking of its lists.
        self.stop_seconds = game.particles * (1e-8 if "cold" in self.layout else 2e-9) + 1e-6
        self.fewest_steps = math.ceil(max(BLOCK_MOVES, game.particles / 8) / game.moves)
        self.together = 1
        self.listing_seconds = 0.0

    def seed(self, state: Arrays, key: Array, replica_ids: Array, steps: Array) -> None:
        seed_generators(key, replica_ids, state["generator"])
        state["block"][:, 0] = steps * self.game.moves

    def check(self, state: Arrays, steps: Array) -> None:
        origin, low, high = state["block"].T
        particles, made = self.game.particles, steps * self.game.moves
        require((origin >= 0) & (origin <= made), "a block begins outside the run")
        # A block that has not begun has yet to choose its window.
        begun = origin < made
        if "cold" in state:
            is_cold, _, played, latest, _ = state["cold"].T
            in_block = (played >= 0) & (played < self.rules.cold_events)
            in_block &= (origin <= latest) & (latest <= made)
            require(in_block | (is_cold == 0), "a cold block does not hold the run's step")
            require(state["order"] < 2 * particles + 2, "a cold block moves missing particles")
            begun &= is_cold == 0
        into, low, high = (made - origin)[begun], low[begun], high[begun]
        wraps = self.game.walls == "periodic" and high - low < particles
        inside = (low >= 0) & (low < high) & (low <= particles) & ((high <= particles) | wraps)
        require(inside, "a block picks missing particles")
        share = (high - low) / particles
        longest = np.where(share == 1, BLOCK_MOVES, _LONGEST_SPARSE_BLOCK / share)
        require(into < longest, "a block ended before the step that the run is at")

    def advance(self, state: Arrays, request: Request) -> Iterable[int]:
        positions, cursors = state["positions"], state["block"].view(CURSOR).ravel()
        if self.rules.may_turn_cold:
            cold, orders = state["cold"].view(COLD_CURSOR).ravel(), state["order"]
        else:
            cold, orders = np.zeros(len(positions), COLD_CURSOR), _NO_ORDERS
        own = positions, state["generator"], cursors, cold, orders
        return advance(self.rules, State(*own), request)


def _rules_of(game: Game) -> Rules:
    chances = acceptance(game)
    likeliest = max(chances)
    falls, stays, rises = (in_units(chance / likeliest) for chance in chances)
    proposals = [(1 + way * Fraction(game.bias)) / (3 * game.particles) for way in (-1, 1)]
    return Rules(
        sites=game.sites,
        moves=game.moves,
        sticky=game.walls == "sticky",
        ring=game.walls == "periodic" or None,
        thermal=game.beta != 0,
        may_turn_cold=abs(game.beta) > _COLD_BEYOND,
        live=in_units(likeliest * 2 / 3),
        forward=in_units((1 + Fraction(game.bias)) / 2),
        accept=(falls, stays, rises),
        rates=tuple(float(proposal * chance) for proposal in proposals for chance in chances),
    )
