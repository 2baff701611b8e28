"""The Ising-Conway lattice game: particles that spread along a line, and the entropy they gain.

>>> from fastmemo import icg
>>> run = icg.simulate(icg.Game(sites=50, particles=10), 1e5, replicas=100, seed=1)
>>> run.width.shape, float(run.mean_width[0])
((100, 1001), 9.0)
"""

from fastmemo.icg._equilibrium import Equilibrium, equilibrium
from fastmemo.icg._experiments import (
    CausalEffect,
    EntropyProduction,
    causal_effect,
    entropy_production,
)
from fastmemo.icg._game import Game
from fastmemo.icg._lattices import width
from fastmemo.icg._merge import merge
from fastmemo.icg._run import Run
from fastmemo.icg._runfile import load
from fastmemo.icg._schedule import log_times
from fastmemo.icg._simulate import resume, simulate
from fastmemo.icg._storage import RunFileError, RunFileWarning

__all__ = [
    "CausalEffect",
    "EntropyProduction",
    "Equilibrium",
    "Game",
    "Run",
    "RunFileError",
    "RunFileWarning",
    "causal_effect",
    "entropy_production",
    "equilibrium",
    "load",
    "log_times",
    "merge",
    "resume",
    "simulate",
    "width",
]
