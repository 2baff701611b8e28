"""The Ising-Conway game. Every engine records through `records`.

The sequential engine plays a replica in blocks of moves. For each block, vector code draws which
moves are *live* and what they propose (`blocks`), and a branch-free loop applies the proposals
(`moves`). A move that is not live would change nothing on any lattice, so it only passes time.

Where nearly every move is refused, a block instead picks from `lists` of the possible moves, and
makes every one that it picks (`cold`). The `engine` chooses each block, and takes its records.

What a seed produces is fixed by `generator`, `blocks`, `lists`, `cold` and the defaults of `Rules`.
A change to it needs a new ``stream_version`` of the engine.

The parallel engine (`parallel`) keeps one bit a site (`bitplanes`), and updates whole vectors of
bonds (`sweeps`).
"""

from fastmemo.kernels.icg.blocks import BLOCK_MOVES
from fastmemo.kernels.icg.callbacks import entry_point
from fastmemo.kernels.icg.engine import advance
from fastmemo.kernels.icg.equilibrium import weight_ratios
from fastmemo.kernels.icg.generator import CERTAIN, GENERATOR_WORDS, seed_generators
from fastmemo.kernels.icg.layout import COLD_CURSOR, CURSOR, Rules, State
from fastmemo.kernels.icg.parallel import advance_in_sweeps, new_strip
from fastmemo.kernels.icg.records import NOT_YET, Probes, Records, Request
from fastmemo.kernels.icg.starts import draw_lattices
from fastmemo.kernels.icg.sweeps import SweepRules
from fastmemo.kernels.icg.widths import EMPTY, NOT_BINARY, lattice_widths

__all__ = [
    "BLOCK_MOVES",
    "CERTAIN",
    "COLD_CURSOR",
    "CURSOR",
    "EMPTY",
    "GENERATOR_WORDS",
    "NOT_BINARY",
    "NOT_YET",
    "Probes",
    "Records",
    "Request",
    "Rules",
    "State",
    "SweepRules",
    "advance",
    "advance_in_sweeps",
    "draw_lattices",
    "entry_point",
    "lattice_widths",
    "new_strip",
    "seed_generators",
    "weight_ratios",
]
