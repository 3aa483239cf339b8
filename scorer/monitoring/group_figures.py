"""Each fairness metric of one group, with its interval and its gap to the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from scipy.special import ndtr

from scorer.disclosure import SMALLEST_GROUP, rounded
from scorer.statistics import Z_95, Estimate, fisher_greater, wilson

SHARE_LISTED, PRECISION, CALIBRATION, AUC = "share_listed", "precision", "calibration", "auc"
FALSE_NEGATIVES, FALSE_POSITIVES = "false_negative_rate", "false_positive_rate"
# A rate of fewer students than this has an interval some 40 points wide.
LEAST_STUDENTS = 20


@dataclass(frozen=True)
class Figure:
    estimate: Estimate
    # The students that it rests on: for a rate, its denominator.
    n: int
    gap: Estimate | None = None
    # The one-sided p-value that the group is worse served than the rest.
    p_value: float | None = None


# From a mask of the group's students to its figure, if there are enough of them.
Metric = Callable[[np.ndarray], Figure | None]


def error_metrics(at_risk: np.ndarray, risk: np.ndarray, listed: np.ndarray) -> dict[str, Metric]:
    return {
        FALSE_NEGATIVES: rate(~listed, at_risk),
        FALSE_POSITIVES: rate(listed, ~at_risk),
        PRECISION: rate(at_risk, listed),
        CALIBRATION: calibration(at_risk, risk),
        AUC: ranking(at_risk, risk),
    }


def rate(happened: np.ndarray, among: np.ndarray) -> Metric:
    both = happened & among
    all_hits, everybody = int(both.sum()), int(among.sum())

    def figure(group: np.ndarray) -> Figure | None:
        hits, n = (int(np.count_nonzero(mask & group)) for mask in (both, among))
        if n < LEAST_STUDENTS:
            return None
        own, other_hits, others = wilson(hits / n, n), all_hits - hits, everybody - n
        if others < LEAST_STUDENTS:
            return Figure(own, n)
        gap = own.minus(wilson(other_hits / others, others))
        return Figure(own, n, gap, fisher_greater(hits, n, other_hits, others))

    return figure


def calibration(at_risk: np.ndarray, risk: np.ndarray) -> Metric:
    """The mean risk less the share who had the outcome. Above zero, the group's risk is overstated."""
    errors, variances = risk - at_risk, risk * (1 - risk)

    def of(group: np.ndarray) -> Figure | None:
        own = errors[group]
        if len(own) < LEAST_STUDENTS or np.count_nonzero(at_risk & group) in (0, len(own)):
            return None
        # With few outcomes the sample's variance is often too low, so the model's own is a floor.
        margin = Z_95 * sqrt(max(own.var(ddof=1), variances[group].mean()) / len(own))
        mean = float(own.mean())
        return Figure(Estimate(mean, mean - margin, mean + margin), len(own))

    def figure(group: np.ndarray) -> Figure | None:
        found = _beside_the_rest(of, group)
        if found is None or found.gap is None:
            return found
        error = (found.gap.high - found.gap.value) / Z_95
        # A group whose risk is right is not ill served because the rest's is wrong.
        further_off = abs(found.estimate.value) > abs(found.estimate.value - found.gap.value)
        return replace(
            found, p_value=float(ndtr(-abs(found.gap.value) / error)) if further_off and error else 1.0
        )

    return figure


def ranking(at_risk: np.ndarray, risk: np.ndarray) -> Metric:
    """The AUC, with DeLong's variance put through Wilson's interval, which keeps it between 0 and 1."""
    distinct, level = np.unique(risk, return_inverse=True)

    def of(group: np.ndarray) -> Figure | None:
        risky, others = (
            np.bincount(level[group & side], minlength=len(distinct)) for side in (at_risk, ~at_risk)
        )
        risky_n, others_n = int(risky.sum()), int(others.sum())
        if min(risky_n, others_n) < SMALLEST_GROUP:
            return None
        outranks = (np.cumsum(others) - others / 2) / others_n
        outranked = 1 - (np.cumsum(risky) - risky / 2) / risky_n
        value = min(1.0, float((risky * outranks).sum() / risky_n))
        variance = sum(
            (counts * (shares - value) ** 2).sum() / (n * (n - 1))
            for counts, shares, n in ((risky, outranks, risky_n), (others, outranked, others_n))
        )
        worth = value * (1 - value) / variance if variance > 1e-12 else rounded(min(risky_n, others_n))
        return Figure(wilson(value, worth), risky_n + others_n)

    return lambda group: _beside_the_rest(of, group)


def _beside_the_rest(of: Metric, group: np.ndarray) -> Figure | None:
    own = of(group)
    rest = own and of(~group)
    return replace(own, gap=own.estimate.minus(rest.estimate)) if own and rest else own
