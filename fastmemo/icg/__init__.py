"""The Ising-Conway lattice game: particles that spread along a line, and the entropy they gain.

>>> from fastmemo import icg
>>> run = icg.simulate(icg.Game(sites=50, particles=10), 1e5, replicas=100, seed=1)
>>> run.width.shape, float(run.mean_width[0])
((100, 1001), 9.0)
"""

from fastmemo.icg._averages import TimeAverage
from fastmemo.icg._equilibrium import Equilibrium, equilibrium
from fastmemo.icg._experiments import (
    CausalEffect,
    EntropyProduction,
    causal_effect,
    entropy_production,
)
from fastmemo.icg._first_passage import first_passage
from fastmemo.icg._game import Game
from fastmemo.icg._lattices import width
from fastmemo.icg._merge import merge
from fastmemo.icg._observables import Current, Custom, Tagged
from fastmemo.icg._passage import FirstPassage
from fastmemo.icg._run import Run, load
from fastmemo.icg._scan import Scan, scan
from fastmemo.icg._schedule import log_times
from fastmemo.icg._simulate import resume, simulate
from fastmemo.icg._storage import RunFileError, RunFileWarning

__all__ = [
    "CausalEffect",
    "Current",
    "Custom",
    "EntropyProduction",
    "Equilibrium",
    "FirstPassage",
    "Game",
    "Run",
    "RunFileError",
    "RunFileWarning",
    "Scan",
    "Tagged",
    "TimeAverage",
    "causal_effect",
    "entropy_production",
    "equilibrium",
    "first_passage",
    "load",
    "log_times",
    "merge",
    "resume",
    "scan",
    "simulate",
    "width",
]
