"""The validation-weighted ensemble: a member counts for as much as it earned on its own fold."""

import numpy as np

from training.metrics import row_log_loss

# No member is silenced on the evidence of one fold.
LEAST_SKILL = 0.01


def member_weights(labels: np.ndarray, probabilities: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Weights in proportion to skill: the share of the base rates' log-loss that a member removes.

    Each member is judged on different students, so its log-loss alone would reward an easy fold.
    """
    base_rates = np.bincount(labels) / len(labels)
    loss = np.bincount(folds, row_log_loss(labels, probabilities))
    base_loss = np.bincount(folds, -np.log(base_rates[labels]))
    skill = np.maximum(1 - loss / base_loss, LEAST_SKILL)
    return skill / skill.sum()
