"""Reconstructive cross-validation of forecasters, and the Ornstein-Uhlenbeck process."""

from fastmemo.timeseries._lagged import Lagged
from fastmemo.timeseries._process import OrnsteinUhlenbeck
from fastmemo.timeseries._rcv import rcv, rcv_learning_curve
from fastmemo.timeseries._results import RCVLearningCurve, RCVResult

__all__ = [
    "Lagged",
    "OrnsteinUhlenbeck",
    "RCVLearningCurve",
    "RCVResult",
    "rcv",
    "rcv_learning_curve",
]
