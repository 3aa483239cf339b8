"""An affine map of the at-risk log-odds, under which contributions still add up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from training.scores import to_probabilities

# Beyond this a probability is too near 1 for its log-odds to be read back from it.
LARGEST_LOG_ODDS = 15.0
# A negative slope would turn the ranking round on the strength of noise.
SMALLEST_SLOPE = 0.01
# A pull towards leaving the scores alone, which matters only with few examples.
PRIOR_PRECISION = 4.0
RECENT_TERMS, FEWEST_RECENT = 4, 5_000


def recent_rows(periods: np.ndarray | None) -> np.ndarray | slice:
    """The examples of the last few terms, or of as many whole terms as it takes to have enough."""
    if periods is None or len(periods) <= FEWEST_RECENT:
        return slice(None)
    return periods >= min(periods.max() - RECENT_TERMS + 1, np.sort(periods)[-FEWEST_RECENT])


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float

    @classmethod
    def fit(cls, log_odds: np.ndarray, at_risk: np.ndarray) -> Self:
        """The map with the least log-loss on these out-of-fold predictions."""
        from scipy.optimize import minimize
        from scipy.special import expit

        centre = log_odds.mean()
        spread = log_odds - centre

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            mapped = line[0] * spread + line[1]
            error = expit(mapped) - at_risk
            pull = PRIOR_PRECISION * (line[0] - 1)
            total = (np.logaddexp(0, mapped) - at_risk * mapped).sum() + pull * (line[0] - 1) / 2
            return total, np.array([(error * spread).sum() + pull, error.sum()])

        slope, level = minimize(loss, [1, centre], jac=True, bounds=[(SMALLEST_SLOPE, None), (None, None)]).x
        return cls(float(slope), float(level - slope * centre))

    def log_odds(self, raw: np.ndarray | float) -> np.ndarray:
        return np.clip(self.slope * raw + self.intercept, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return to_probabilities(np.column_stack([self.log_odds(scores[:, 0]), scores[:, 1:]]))

    def contributions(self, raw: np.ndarray, raw_baseline: float) -> np.ndarray:
        """Contributions on the calibrated scale, shrunk in proportion where the log-odds hit their limit."""
        scaled = self.slope * raw
        total = scaled.sum(axis=1)
        allowed = self.log_odds(raw_baseline + raw.sum(axis=1)) - self.log_odds(raw_baseline)
        limited = np.abs(total - allowed) > 1e-9
        scaled[limited] *= (allowed[limited] / total[limited])[:, None]
        return scaled
