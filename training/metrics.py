"""How good a set of probabilities is. Class 0 is the at-risk class, and `risk` is its probability.

scikit-learn and SciPy are imported where they are used, since a night with nothing to train may need neither.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class CalibrationBin:
    """Examples of similar risk: their number, their mean risk, and the share that were at risk."""

    n: int
    predicted: float
    observed: float


def row_log_loss(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each example's log-loss."""
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], SMALLEST_PROBABILITY))


def log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean log-loss over the examples."""
    return float(row_log_loss(labels, probabilities).mean())


def auc(at_risk: np.ndarray, risk: np.ndarray) -> float | None:
    """The chance that an at-risk example outranks another. None unless there are both."""
    from sklearn.metrics import roc_auc_score

    if not 0 < np.count_nonzero(at_risk) < len(at_risk):
        return None
    # Ranks, because scikit-learn refuses the infinities with which a caller puts blanks first or last.
    return float(roc_auc_score(at_risk, np.unique(risk, return_inverse=True)[1]))


def calibration_bins(at_risk: np.ndarray, risk: np.ndarray, bins: int = 10) -> list[CalibrationBin]:
    """Bins of about equal size, from low risk to high. Equal risks share a bin."""
    if len(risk) == 0:
        return []
    index = np.searchsorted(np.quantile(risk, np.arange(1, bins) / bins), risk)
    totals = zip(np.bincount(index), np.bincount(index, risk), np.bincount(index, at_risk), strict=True)
    return [CalibrationBin(int(n), float(expected / n), float(seen / n)) for n, expected, seen in totals if n]


def calibration_error(at_risk: np.ndarray, risk: np.ndarray, bins: int = 10) -> float | None:
    """The mean gap between predicted and observed rates over the bins."""
    found = calibration_bins(at_risk, risk, bins)
    return sum(part.n * abs(part.predicted - part.observed) for part in found) / len(risk) if found else None


def precision_recall_at(
    at_risk: np.ndarray, risk: np.ndarray, share: float = 0.1
) -> tuple[float | None, float | None]:
    """Precision and recall in the top share by risk. Examples tied at the cut count in proportion."""
    _, places, sizes = np.unique(-risk, return_inverse=True, return_counts=True)
    risky = np.bincount(places, at_risk)
    if risky.sum() in (0, len(risk)):
        return None, None
    listed = max(1, int(share * len(risk) + 1e-9))
    found = np.interp(listed, np.cumsum(np.r_[0, sizes]), np.cumsum(np.r_[0, risky]))
    return float(found / listed), float(found / risky.sum())


def macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    return class_means(labels, predicted, "macro")["f1"]


def class_means(labels: np.ndarray, predicted: np.ndarray, mean: str) -> dict[str, float]:
    """Precision, recall and F1, as a "macro" or a "weighted" mean over the classes."""
    from sklearn.metrics import precision_recall_fscore_support

    scores = precision_recall_fscore_support(labels, predicted, average=mean, zero_division=0)
    return dict(zip(("precision", "recall", "f1"), map(float, scores[:3]), strict=True))


def class_f1(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each class's F1. It is NaN for a class that neither occurs nor is predicted."""
    from sklearn.metrics import f1_score

    classes = range(probabilities.shape[1])
    return f1_score(labels, probabilities.argmax(axis=1), labels=classes, average=None, zero_division=np.nan)


def confusion_matrix(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row for each actual class and a column for each most probable one."""
    from sklearn import metrics

    classes = range(probabilities.shape[1])
    return metrics.confusion_matrix(labels, probabilities.argmax(axis=1), labels=classes)


def summarise(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    """The usual figures. One that these examples cannot give is None."""
    at_risk, risk, predicted = labels == 0, probabilities[:, 0], probabilities.argmax(axis=1)
    precision, recall = precision_recall_at(at_risk, risk)
    some = len(labels) > 0
    return {
        "log_loss": log_loss(labels, probabilities) if some else None,
        "auc": auc(at_risk, risk),
        "calibration_error": calibration_error(at_risk, risk),
        "precision_top_tenth": precision,
        "recall_top_tenth": recall,
        "accuracy": float((predicted == labels).mean()) if some else None,
        "macro_f1": macro_f1(labels, predicted) if some else None,
        "base_rate": float(at_risk.mean()) if some else None,
    }


def paired_interval(
    loss_a: np.ndarray, loss_b: np.ndarray, students: ArrayLike
) -> tuple[float, float, float]:
    """The mean of `loss_a - loss_b` and its 95% interval, with each student's rows as one cluster."""
    from scipy.special import stdtrit

    difference = loss_a - loss_b
    mean = float(difference.mean())
    totals = np.bincount(
        np.unique(np.asarray(students, dtype=str), return_inverse=True)[1], difference - mean
    )
    clusters = len(totals)
    if clusters < 2:
        return mean, -np.inf, np.inf
    error = np.sqrt((totals**2).sum() * clusters / (clusters - 1)) / len(difference)
    margin = float(stdtrit(clusters - 1, 0.975) * error)
    return mean, mean - margin, mean + margin
