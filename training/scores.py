"""Scores: the form in which members' predictions are averaged, calibrated and explained.

On the last axis, position 0 is the log-odds of the at-risk class. The other classes share the remaining
probability through a softmax over the other positions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from training.data import Dataset

SMALLEST_PROBABILITY = 1e-7
# Beyond this a probability is too near 1 for its log-odds to be read back from it.
LARGEST_LOG_ODDS = 15.0
# A negative slope would turn the ranking round on the strength of noise.
SMALLEST_SLOPE = 0.01
# A pull towards leaving the scores alone, which matters only with few examples.
PRIOR_PRECISION = 4.0
RECENT_TERMS, FEWEST_RECENT = 4, 5_000


def expit(log_odds: np.ndarray) -> np.ndarray:
    """The probability of these log-odds. SciPy has this too, but scoring does not import SciPy."""
    return np.exp(-np.logaddexp(0, -log_odds))


def from_logits(logits: np.ndarray) -> np.ndarray:
    """The scores of a model whose probabilities are a softmax over these logits."""
    scores = logits - np.logaddexp.reduce(logits[..., 1:], axis=-1, keepdims=True)
    return scores.astype(np.float64)


def to_probabilities(scores: np.ndarray) -> np.ndarray:
    """Each class's probability, in the shape of the scores."""
    log_odds, others = scores[..., :1], scores[..., 1:]
    shares = np.exp(others - others.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.concatenate([expit(log_odds), expit(-log_odds) * shares], axis=-1)


def pool(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over members, which are the first axis."""
    return sum((weight * member for weight, member in zip(weights, scores, strict=True)), np.zeros(()))


def ages_of(dataset: Dataset) -> np.ndarray:
    """How many terms each example lies before the recent ones, which have age 0.

    Recent are the last few terms, or as many whole terms as it takes to have enough cases.
    """
    periods, fewest = dataset.periods, round(FEWEST_RECENT * dataset.snapshots)
    if periods is None or len(periods) <= fewest:
        return np.zeros(len(dataset), dtype=np.int64)
    places = np.unique(periods, return_inverse=True)[1]
    return (min(places.max() - RECENT_TERMS + 1, np.sort(places)[-fewest]) - places).clip(0)


@dataclass(frozen=True)
class Calibration:
    """A straight line on the at-risk log-odds, under which contributions still add up."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, log_odds: np.ndarray, at_risk: np.ndarray, snapshots: float = 1.0) -> Self:
        """The map with the least log-loss on these out-of-fold predictions, with `snapshots` of each case."""
        from scipy.optimize import minimize
        from scipy.special import expit

        centre = log_odds.mean()
        spread = log_odds - centre

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            mapped = line[0] * spread + line[1]
            error = expit(mapped) - at_risk
            pull = PRIOR_PRECISION * snapshots * (line[0] - 1)
            total = (np.logaddexp(0, mapped) - at_risk * mapped).sum() + pull * (line[0] - 1) / 2
            return total, np.array([(error * spread).sum() + pull, error.sum()])

        slope, level = minimize(loss, [1, centre], jac=True, bounds=[(SMALLEST_SLOPE, None), (None, None)]).x
        return cls(float(slope), float(level - slope * centre))

    def log_odds(self, raw: np.ndarray | float) -> np.ndarray:
        """The calibrated log-odds, within their limit."""
        return np.clip(self.slope * raw + self.intercept, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Calibrated probabilities from scores shaped (rows, classes)."""
        return to_probabilities(np.column_stack([self.log_odds(scores[:, 0]), scores[:, 1:]]))

    def contributions(self, raw: np.ndarray, raw_baseline: float) -> np.ndarray:
        """Contributions on the calibrated scale, shrunk in proportion where the log-odds hit their limit."""
        scaled = self.slope * raw
        total = scaled.sum(axis=1)
        allowed = self.log_odds(raw_baseline + raw.sum(axis=1)) - self.log_odds(raw_baseline)
        limited = np.abs(total - allowed) > 1e-9
        scaled[limited] *= (allowed[limited] / total[limited])[:, None]
        return scaled
