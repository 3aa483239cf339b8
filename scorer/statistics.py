"""The tests and intervals that the guards, monitors and reports share."""

from dataclasses import dataclass
from functools import lru_cache
from math import hypot, sqrt

import numpy as np

# SciPy loads `stats`, which takes half a second, only when it is first used.
import scipy

Z_95 = 1.959963984540054
# Below this expected count, a chi-square test's p-value cannot be trusted.
LEAST_EXPECTED = 5


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference of two independent figures, with Newcombe's interval."""
        gap = self.value - other.value
        below = hypot(self.value - self.low, other.high - other.value)
        above = hypot(self.high - self.value, other.value - other.low)
        return Estimate(gap, gap - below, gap + above)


def wilson(share: float, n: float) -> Estimate:
    """Wilson's interval for a share of `n` students. A weighted `n` is rounded to whole ones."""
    students = max(1, round(n))
    hits = round(share * students)
    low, high = _wilson_ends(hits, students)
    moved = share - hits / students
    return Estimate(share, max(0.0, min(share, low + moved)), min(1.0, max(share, high + moved)))


# Rounded counts repeat, and each test takes a millisecond.
@lru_cache(maxsize=4096)
def _wilson_ends(hits: int, students: int) -> tuple[float, float]:
    # With the observed share as the hypothesis, SciPy spends nothing on a p-value.
    low, high = scipy.stats.binomtest(hits, students, hits / students).proportion_ci(method="wilson")
    return float(low), float(high)


def fisher_greater(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """The one-sided p-value of Fisher's exact test that the first share is the greater."""
    return float(
        scipy.stats.fisher_exact([[hits, n - hits], [other_hits, other_n - other_hits]], "greater").pvalue
    )


def compare_counts(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """How far apart two sets of counts over the same bins are, and the chi-square test's p-value.

    The distance is the angle between the roots of their shares, doubled, less what chance alone would give.
    With two bins it is Cohen's h, and for a shifted bell curve about the shift in standard deviations.
    """
    counts = _without_thin_bins(np.array([first, second], dtype=float))
    freedom = counts.shape[1] - 1
    if freedom < 1:
        return 0.0, 1.0
    sizes = counts.sum(axis=1, keepdims=True)
    p_value = float(scipy.stats.chi2_contingency(counts, correction=False).pvalue)
    return sqrt(max(0.0, angle(*counts / sizes) ** 2 - freedom * (1 / sizes).sum())), p_value


def angle(first_shares: np.ndarray, second_shares: np.ndarray) -> float:
    return float(2 * np.arccos(min(1.0, np.sqrt(first_shares * second_shares).sum())))


def _without_thin_bins(counts: np.ndarray) -> np.ndarray:
    """Pools the smallest bins into one that is large enough to test."""
    counts = counts[:, np.argsort(counts.sum(axis=0), kind="stable")]
    counts = counts[:, counts.any(axis=0)]
    expected = counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum()
    pooled = max((expected < LEAST_EXPECTED).sum(), (np.cumsum(expected) < LEAST_EXPECTED).sum() + 1)
    return np.column_stack([counts[:, :pooled].sum(axis=1), counts[:, pooled:]])


def quantile_bins(values: np.ndarray, reference: np.ndarray, bins: int) -> np.ndarray:
    """Each value's bin among the reference's quantiles, from 0 to under `2 * bins`. Neither may hold a NaN.

    A value that many students share has a bin to itself, so that a rare 1 is not binned with the 0s.
    """
    ordered = np.sort(reference)
    edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins])
    sharing = np.searchsorted(ordered, edges, side="right") - np.searchsorted(ordered, edges)
    common = edges[sharing * 2 * bins >= len(ordered)]
    return np.searchsorted(np.union1d(edges, np.nextafter(common, np.inf)), values, side="right")
