"""Reconstructive cross-validation of forecasters, and two processes that fill in and forecast."""

from fastmemo.timeseries._lagged import Lagged
from fastmemo.timeseries._ornstein import OrnsteinUhlenbeck
from fastmemo.timeseries._process import Process
from fastmemo.timeseries._rcv import rcv, rcv_learning_curve
from fastmemo.timeseries._results import RCVLearningCurve, RCVResult
from fastmemo.timeseries._structural import Structural

__all__ = [
    "Lagged",
    "OrnsteinUhlenbeck",
    "Process",
    "RCVLearningCurve",
    "RCVResult",
    "Structural",
    "rcv",
    "rcv_learning_curve",
]
