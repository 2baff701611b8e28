"""scikit-learn estimators over the public modules."""

from fastmemo.estimators._classifier import PCCThresholdClassifier
from fastmemo.estimators._regressor import PolynomialRegressor

__all__ = ["PCCThresholdClassifier", "PolynomialRegressor"]
