"""The probability of correct classification (PCC), exact threshold sweeps and honest intervals.

``PCC = alpha * TPR + (1 - alpha) * TNR``, and a sample counts as positive when
``score >= threshold``. Five functions are drop-ins for those of `sklearn.metrics`.
"""

from fastmemo.metrics._dropin_labels import balanced_accuracy_score, confusion_matrix
from fastmemo.metrics._dropin_scores import (
    confusion_matrix_at_thresholds,
    roc_auc_score,
    roc_curve,
)
from fastmemo.metrics._interval import PCCInterval, pcc_interval
from fastmemo.metrics._optimum import BestThreshold, best_threshold
from fastmemo.metrics._pcc import pcc_score
from fastmemo.metrics._sweep import ConfusionSweep, confusion_sweep

__all__ = [
    "BestThreshold",
    "ConfusionSweep",
    "PCCInterval",
    "balanced_accuracy_score",
    "best_threshold",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "confusion_sweep",
    "pcc_interval",
    "pcc_score",
    "roc_auc_score",
    "roc_curve",
]
