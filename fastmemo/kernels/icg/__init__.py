"""The Ising-Conway engine.

It plays a replica in blocks of moves. For each block, vector code draws which moves are *live*
and what they propose (`blocks`), and a branch-free loop applies the proposals (`moves`). A move
that is not live would change nothing whatever the lattice, so it only passes time.

What a seed produces is fixed by `generator` and `blocks`. A change to it needs a new
`STREAM_VERSION`.
"""

from fastmemo.kernels.icg.blocks import BLOCK_MOVES, STREAM_VERSION
from fastmemo.kernels.icg.engine import advance
from fastmemo.kernels.icg.generator import CERTAIN, GENERATOR_WORDS, seed_generators
from fastmemo.kernels.icg.layout import Records, Rules, State
from fastmemo.kernels.icg.widths import EMPTY, NOT_BINARY, lattice_widths

__all__ = [
    "BLOCK_MOVES",
    "CERTAIN",
    "EMPTY",
    "GENERATOR_WORDS",
    "NOT_BINARY",
    "STREAM_VERSION",
    "Records",
    "Rules",
    "State",
    "advance",
    "lattice_widths",
    "seed_generators",
]
