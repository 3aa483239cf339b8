"""Measures how one column has changed between two sets of students."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pandas as pd
from scipy.special import ndtr

from scorer.config.columns import Column
from scorer.statistics import angle, compare_counts, fisher_greater, quantile_bins

SHIFT, CATEGORY_SHIFT, MEAN_SHIFT = "shift", "category_shift", "mean_shift"
MISSING, UNSEEN, VANISHED = "missing_share", "unseen_share", "vanished_share"
LEAST_STUDENTS = 30
BINS = 10
# Numbers are compared at these, which leaves out a stray extreme value.
QUANTILES = np.arange(1, 100) / 100
# However rare it was before, a share must move this far to matter.
LEAST_CHANGE_OF_SHARE = 0.05
LEAST_CHANGE_OF_LOG_ODDS = 0.05


@dataclass(frozen=True)
class Change:
    """With no value, there was too little to measure, and the note says why."""

    value: float | None = None
    n: int | None = None
    reference_value: float | None = None
    # In standard deviations, whatever the unit of the value.
    size: float = 0.0
    p_value: float | None = None
    note: str | None = None


TOO_FEW = Change(note="too few students")


def column_changes(
    current: pd.Series, reference: pd.Series, column: Column, independent: float = 1.0
) -> dict[str, Change]:
    """Each metric's change. `independent` is the reference's students per row: one can be in many terms."""
    metrics = {"number": (SHIFT,), "category": (CATEGORY_SHIFT, UNSEEN, VANISHED), "text": ()}[column.kind]
    if min(len(current), len(reference)) < LEAST_STUDENTS:
        return dict.fromkeys((MISSING, *metrics), TOO_FEW)
    now, before = current.dropna(), reference.dropna()
    missing = len(current) - len(now), len(current), len(reference) - len(before), len(reference)
    changes = {MISSING: _share_change(*missing, independent)}
    if min(len(now), len(before)) < LEAST_STUDENTS:
        note = "empty" if now.empty else "was empty" if before.empty else "too few values"
        changes |= dict.fromkeys(metrics, Change(note=note))
    elif column.kind == "number":
        changes[SHIFT] = _number_shift(now.to_numpy(), before.to_numpy(), independent)
    elif column.kind == "category":
        changes |= _category_changes(now, before, independent)
    return changes


def score_changes(current: np.ndarray, reference: np.ndarray, independent: float = 1.0) -> dict[str, Change]:
    """How far the risks have shifted."""
    enough = min(len(current), len(reference)) >= LEAST_STUDENTS
    return {SHIFT: _number_shift(current, reference, independent) if enough else TOO_FEW}


def contribution_changes(
    current: np.ndarray, reference: np.ndarray, independent: float = 1.0
) -> dict[str, Change]:
    """Only the mean is compared: the spread is wider among the students that a model trained on."""
    if min(len(current), len(reference)) < LEAST_STUDENTS:
        return {MEAN_SHIFT: TOO_FEW}
    spread = sqrt((current.var() + reference.var()) / 2)
    if spread < 1e-9:
        return {MEAN_SHIFT: Change(note="constant")}
    gap = float(current.mean() - reference.mean())
    error = sqrt(current.var(ddof=1) / len(current) + reference.var(ddof=1) / (len(reference) * independent))
    p_value = float(2 * ndtr(-abs(gap) / error))
    # A branch that says almost nothing can move far by its own spread, and still change no score.
    size = abs(gap) / spread if abs(gap) >= LEAST_CHANGE_OF_LOG_ODDS else 0.0
    return {MEAN_SHIFT: Change(gap / spread, len(current), None, size, p_value)}


def _number_shift(current: np.ndarray, reference: np.ndarray, independent: float) -> Change:
    """The Wasserstein distance in standard deviations, with a chi-square test over the reference's tenths."""
    now, before = (np.quantile(values.astype(float), QUANTILES) for values in (current, reference))
    constant = not np.ptp(current)
    if constant and not np.ptp(reference) and current[0] == reference[0]:
        return Change(note="constant")
    spread = (before if np.ptp(before) else np.concatenate([now, before])).std()
    size = float(np.abs(now - before).mean() / spread) if spread else 0.0
    counts = [
        np.bincount(quantile_bins(values, reference, BINS), minlength=2 * BINS)
        for values in (current, reference)
    ]
    _, p_value = compare_counts(counts[0], counts[1] * independent)
    return Change(size, len(current), None, size, p_value, "constant" if constant else None)


def _category_shift(now: np.ndarray, before: np.ndarray) -> Change:
    if np.count_nonzero(now + before) == 1:
        return Change(note="constant")
    size, p_value = compare_counts(now, before)
    note = "constant" if np.count_nonzero(now) == 1 else None
    return Change(size, int(now.sum()), None, size, p_value, note)


def _category_changes(current: pd.Series, reference: pd.Series, independent: float) -> dict[str, Change]:
    """Both are cut from one categorical. As for the model, letter case means nothing."""
    folded, names = pd.factorize(current.cat.categories.astype("str").str.casefold())
    now, before = (
        np.bincount(folded[values.array.codes], minlength=len(names)) for values in (current, reference)
    )
    # The share of categories that were seen only once estimates how many new ones chance would bring.
    new, by_chance = int(now[before == 0].sum()), int((before == 1).sum())
    unseen = _share_change(new, len(current), by_chance, len(reference), independent)
    return {
        CATEGORY_SHIFT: _category_shift(now, before * independent),
        UNSEEN: unseen if new / len(current) > by_chance / len(reference) else replace(unseen, size=0.0),
        # A vanished category counts towards the shift, so it has no test of its own.
        VANISHED: Change(float(before[now == 0].sum() / len(reference)), len(reference)),
    }


def _share_change(hits: int, n: int, usual_hits: int, usual_n: int, independent: float) -> Change:
    share, usual = hits / n, usual_hits / usual_n
    counts = [(hits, n), (round(usual_hits * independent), round(usual_n * independent))]
    greater, lesser = counts if share > usual else counts[::-1]
    size = angle(np.array([share, 1 - share]), np.array([usual, 1 - usual]))
    matters = abs(share - usual) >= LEAST_CHANGE_OF_SHARE
    return Change(share, n, usual, size * matters, min(1.0, 2 * fisher_greater(*greater, *lesser)))
