"""One function per picture. Each takes ``ax=`` and returns the Axes."""

from fastmemo.plot._icg import (
    causal_effect,
    density,
    entropy_production,
    first_passage,
    lattice,
    observed,
    overview,
    width,
)
from fastmemo.plot._metrics import threshold_sweep
from fastmemo.plot._polynomial import degree_errors, learning_curve, polynomial_fit
from fastmemo.plot._timeseries import rcv_learning_curve, reconstruction

__all__ = [
    "causal_effect",
    "degree_errors",
    "density",
    "entropy_production",
    "first_passage",
    "lattice",
    "learning_curve",
    "observed",
    "overview",
    "polynomial_fit",
    "rcv_learning_curve",
    "reconstruction",
    "threshold_sweep",
    "width",
]
