"""95% intervals that allow for one student being an example in several terms."""

import numpy as np
import pandas as pd

from scorer.statistics import Z_95, Estimate
from training.metrics import paired_interval


def mean_estimate(values: np.ndarray, students: np.ndarray) -> Estimate:
    """The mean, with each student's examples as one cluster."""
    return Estimate(*paired_interval(values, np.zeros(len(values)), students))


def worth_of(hits: np.ndarray, students: np.ndarray) -> float:
    """What each of these examples is worth as an independent one, to a twentieth."""
    distinct = len(np.unique(students))
    if distinct == len(hits):
        return 1.0
    mean = mean_estimate(hits.astype(float), students)
    variance = ((mean.high - mean.value) / Z_95) ** 2
    worth = mean.value * (1 - mean.value) / variance if variance else distinct
    return float(np.clip(round(20 * worth / len(hits)) / 20, 0.05, 1))


def auc_estimate(at_risk: np.ndarray, risk: np.ndarray, students: np.ndarray) -> Estimate | None:
    """DeLong's interval, with each student's examples as one cluster. None unless there are both sides."""
    risky, others = at_risk.sum(), (~at_risk).sum()
    if not (risky and others):
        return None
    risks = pd.Series(risk)
    others_below = (risks.rank() - risks.groupby(at_risk).rank()).to_numpy()
    placement = np.where(at_risk, others_below / others, 1 - others_below / risky)
    auc = float(placement[at_risk].mean())
    error = mean_estimate((placement - auc) * len(risk) / np.where(at_risk, risky, others), students)
    return Estimate(auc, max(0.0, auc + error.low), min(1.0, auc + error.high))
