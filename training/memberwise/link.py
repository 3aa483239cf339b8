"""Probabilities for classifiers that give only margins."""

import numpy as np
from sklearn.linear_model import LogisticRegression

# The logit of a class that a member never saw.
UNSEEN_LOGIT = -20.0


def fit_link(margins: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes, margins) and biases that turn margins into logits, by logistic regression."""
    regression = LogisticRegression(max_iter=1000).fit(margins, labels)
    weights, biases = np.zeros((classes, margins.shape[1])), np.zeros(classes)
    # With two classes there is one line, the second's.
    fitted = regression.classes_[-len(regression.coef_) :]
    weights[fitted], biases[fitted] = regression.coef_, regression.intercept_
    biases[np.setdiff1d(np.arange(classes), regression.classes_)] = UNSEEN_LOGIT
    return weights, biases
