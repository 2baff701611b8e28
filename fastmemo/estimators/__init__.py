"""scikit-learn estimators over the public modules."""

from fastmemo.estimators._classifier import *  # noqa: F403
from fastmemo.estimators._regressor import *  # noqa: F403
