"""Log-sum-exp, softmax and ranking by the Boltzmann factor.

`logsumexp`, `softmax` and `log_softmax` replace the functions of `scipy.special`, and also work
inside `numba.njit` functions.
"""

from fastmemo.special import _compiled  # noqa: F401  Importing it tells Numba about the functions.
from fastmemo.special._logsumexp import logsumexp
from fastmemo.special._ranking import Ranking, rank_scores
from fastmemo.special._softmax import log_softmax, softmax

__all__ = ["Ranking", "log_softmax", "logsumexp", "rank_scores", "softmax"]
