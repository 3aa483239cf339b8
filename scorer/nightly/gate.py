"""Decides whether a candidate replaces the champion. Advisers stop trusting a list that churns."""

from dataclasses import dataclass

import numpy as np

from training.metrics import paired_interval

# A share of the champion's log-loss within which two models count as equally good.
TOLERANCE = 0.005


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str
    figures: dict[str, float]


def judge(
    candidate: np.ndarray,
    base_rate: np.ndarray,
    champion: np.ndarray | None,
    students: np.ndarray,
    newer_labels: bool = False,
    same_recipe: bool = False,
    pinned: bool = False,
) -> Verdict:
    """Takes out-of-fold log-losses of the same examples. `champion` is None unless one is eligible."""
    figures = {"candidate_log_loss": float(candidate.mean()), "base_rate_log_loss": float(base_rate.mean())}
    if champion is not None:
        difference, low, high = paired_interval(candidate, champion, students)
        figures |= {"champion_log_loss": float(champion.mean()), "difference": difference}
        figures |= {"difference_low": low, "difference_high": high}
    if not candidate.mean() < base_rate.mean():
        return Verdict(False, "it is no better than the base rate", figures)
    if champion is None:
        return Verdict(True, "it beats the base rate, and no champion is eligible", figures)
    if pinned:
        return Verdict(False, "the champion is pinned", figures)
    tolerance = TOLERANCE * champion.mean()
    # Training one recipe twice gives a small difference that the interval can take for a real one.
    if high < 0 and not (same_recipe and difference > -tolerance):
        return Verdict(True, "it is clearly better than the champion", figures)
    if not newer_labels:
        return Verdict(False, "it is not clearly better, and holds no newer labels", figures)
    if difference <= tolerance:
        return Verdict(True, f"it holds newer labels, and is within {TOLERANCE:.1%} of the champion", figures)
    return Verdict(False, f"it is more than {TOLERANCE:.1%} worse than the champion", figures)
