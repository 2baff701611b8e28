"""Polynomial fits that are right to the last digits, and the overfitting workflow around them."""

from fastmemo.polynomial._cross_validation import CrossValidation, cross_validate
from fastmemo.polynomial._fit import fit
from fastmemo.polynomial._learning import LearningCurve, learning_curve
from fastmemo.polynomial._polyfit import polyfit
from fastmemo.polynomial._result import Fit
from fastmemo.polynomial._select import DegreeSelection, select_degree
from fastmemo.polynomial._spread import Noise

__all__ = [
    "CrossValidation",
    "DegreeSelection",
    "Fit",
    "LearningCurve",
    "Noise",
    "cross_validate",
    "fit",
    "learning_curve",
    "polyfit",
    "select_degree",
]
