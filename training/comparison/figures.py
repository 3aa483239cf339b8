"""The figures by which the papers judge a classifier."""

import numpy as np

from training import metrics

TITLES = {
    "accuracy": "Accuracy",
    "weighted_precision": "Weighted precision",
    "weighted_recall": "Weighted recall",
    "weighted_f1": "Weighted F1",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "log_loss": "Log-loss",
    "auc": "AUC",
}
LOWER_IS_BETTER = {"log_loss"}


def confusion_matrix(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row for each actual class and a column for each predicted one."""
    size = probabilities.shape[1]
    cells = labels.astype(np.int64) * size + probabilities.argmax(axis=1)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def by_class(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1. A class that is neither present nor predicted has none: NaN."""
    right, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    wholes = {"precision": predicted, "recall": actual, "f1": (actual + predicted) / 2}
    return {
        name: np.where(actual + predicted > 0, right / np.maximum(whole, 0.5), np.nan)
        for name, whole in wholes.items()
    }


def measure(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Every figure in TITLES. The AUC is the at-risk class's, and NaN unless both sides occur."""
    confusion = confusion_matrix(labels, probabilities)
    shares = confusion.sum(axis=1) / len(labels)
    area = metrics.auc(labels == 0, probabilities[:, 0])
    figures = {
        "accuracy": float(np.trace(confusion) / len(labels)),
        "log_loss": metrics.log_loss(labels, probabilities),
        "auc": np.nan if area is None else area,
    }
    for name, values in by_class(confusion).items():
        figures[f"weighted_{name}"] = float(np.nansum(values * shares))
        figures[f"macro_{name}"] = float(np.nanmean(values))
    return figures
