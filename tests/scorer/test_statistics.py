"""The shared tests and intervals, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from scorer.statistics import compare_counts, fisher_greater, quantile_bins, wilson


@pytest.mark.parametrize("table", [(0, 20, 0, 30), (20, 20, 1, 30), (3, 25, 40, 900), (425, 500, 350, 500)])
def test_fishers_test_is_scipys(table):
    hits, n, other_hits, other_n = table
    expected = stats.fisher_exact([[hits, n - hits], [other_hits, other_n - other_hits]], "greater").pvalue
    assert fisher_greater(*table) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("hits", "n"), [(0, 20), (20, 20), (7, 31), (4_000, 9_000)])
def test_wilsons_interval_is_scipys(hits, n):
    found = wilson(hits / n, n)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, n).proportion_ci(method="wilson"))


def test_the_interval_of_a_gap_covers_the_true_gap_about_95_times_in_100():
    draws = np.random.default_rng(0).binomial((40, 400), (0.85, 0.7), (2_000, 2))
    gaps = [wilson(first / 40, 40).minus(wilson(second / 400, 400)) for first, second in draws]
    assert np.mean([gap.low <= 0.15 <= gap.high for gap in gaps]) == pytest.approx(0.95, abs=0.015)


def test_the_chi_square_test_is_scipys_with_thin_bins_pooled():
    _, p_value = compare_counts(np.array([50, 30, 4, 2, 3, 0]), np.array([90, 90, 1, 5, 2, 0]))
    assert p_value == pytest.approx(stats.chi2_contingency([[50, 30, 9], [90, 90, 8]]).pvalue)


@pytest.mark.parametrize("shift", [0, 0.25, 0.5, 1])
def test_the_distance_reads_as_standard_deviations(shift):
    before, now = np.random.default_rng(0).normal(size=(2, 50_000))
    counts = [
        np.bincount(quantile_bins(values, before, 10), minlength=20) for values in (now + shift, before)
    ]
    assert compare_counts(*counts)[0] == pytest.approx(shift, rel=0.06, abs=0.02)


def test_a_rare_value_is_not_binned_with_a_common_one():
    reference = np.repeat([0.0, 1.0], [980, 20])
    assert len(set(quantile_bins(np.array([-1.0, 0.0, 1.0]), reference, 10))) == 3
