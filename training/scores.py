"""Scores: the form in which members' predictions are averaged, calibrated and explained.

On the last axis, position 0 is the log-odds of the at-risk class. The other classes share the remaining
probability through a softmax over the other positions.
"""

import numpy as np

SMALLEST_PROBABILITY = 1e-7


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def from_logits(logits: np.ndarray) -> np.ndarray:
    """The scores of a model whose probabilities are a softmax over these logits."""
    scores = logits - np.logaddexp.reduce(logits[..., 1:], axis=-1, keepdims=True)
    return scores.astype(np.float64)


def to_probabilities(scores: np.ndarray) -> np.ndarray:
    log_odds, others = scores[..., :1], scores[..., 1:]
    shares = np.exp(others - others.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.concatenate([expit(log_odds), expit(-log_odds) * shares], axis=-1)


def pool(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over members, which are the first axis."""
    return sum((weight * member for weight, member in zip(weights, scores, strict=True)), np.zeros(()))
