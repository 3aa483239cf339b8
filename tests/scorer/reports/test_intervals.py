import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from scorer.reports.intervals import auc_estimate, mean_estimate, worth_of
from scorer.statistics import wilson


def share_estimate(hits, students):
    return wilson(hits.mean(), len(hits) * worth_of(hits, students))


def test_auc_counts_ties_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    risk = rng.random(500).round(1)
    at_risk = rng.random(500) < risk
    assert auc_estimate(at_risk, risk, np.arange(500)).value == pytest.approx(roc_auc_score(at_risk, risk))


def test_one_class_has_no_auc():
    assert auc_estimate(np.zeros(20, dtype=bool), np.arange(20.0), np.arange(20)) is None


def test_a_share_of_none_has_an_interval_as_wide_as_its_students_allow():
    estimate = share_estimate(np.zeros(80, dtype=bool), np.repeat(np.arange(20), 4))
    wilson = stats.binomtest(0, 20).proportion_ci(method="wilson")
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0, wilson.low, wilson.high))


def test_intervals_cover_the_truth_when_students_repeat():
    rng = np.random.default_rng(0)
    students = np.repeat(np.arange(200), 5)
    truths = (0.3, 0.3, stats.norm.cdf(1 / np.sqrt(2 * 1.25)))
    covered = []
    for _ in range(300):
        at_risk = (rng.random(200) < 0.3)[students]
        risk = at_risk + rng.normal(size=200)[students] + rng.normal(0, 0.5, 1000)
        found = (
            mean_estimate(risk, students),
            share_estimate(at_risk, students),
            auc_estimate(at_risk, risk, students),
        )
        covered.append([each.low <= truth <= each.high for each, truth in zip(found, truths, strict=True)])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.035)
