"""How good a binary classifier is, which threshold to ship, and how far to trust both.

The probability of correct classification is ``PCC = alpha * TPR + (1 - alpha) * TNR``, and a sample
counts as positive when ``score >= threshold``. Functions named as in `sklearn.metrics` are
drop-ins for them.
"""

from fastmemo.metrics._accumulator import SweepAccumulator
from fastmemo.metrics._comparison import ScoreComparison, compare_scores
from fastmemo.metrics._delong import AUCInterval, auc_interval
from fastmemo.metrics._dropin_areas import average_precision_score, roc_auc_score
from fastmemo.metrics._dropin_curves import (
    confusion_matrix_at_thresholds,
    precision_recall_curve,
    roc_curve,
)
from fastmemo.metrics._dropin_labels import (
    balanced_accuracy_score,
    confusion_matrix,
    matthews_corrcoef,
)
from fastmemo.metrics._dropin_rates import f1_score, precision_score, recall_score
from fastmemo.metrics._floor import FloorThreshold, threshold_at
from fastmemo.metrics._interval import PCCInterval, pcc_interval
from fastmemo.metrics._optimum import BestThreshold, best_threshold
from fastmemo.metrics._pcc import pcc_score
from fastmemo.metrics._segments import SegmentTable, by_segment
from fastmemo.metrics._sweep import ConfusionSweep, confusion_sweep

__all__ = [
    "AUCInterval",
    "BestThreshold",
    "ConfusionSweep",
    "FloorThreshold",
    "PCCInterval",
    "ScoreComparison",
    "SegmentTable",
    "SweepAccumulator",
    "auc_interval",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "by_segment",
    "compare_scores",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "confusion_sweep",
    "f1_score",
    "matthews_corrcoef",
    "pcc_interval",
    "pcc_score",
    "precision_recall_curve",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "threshold_at",
]
