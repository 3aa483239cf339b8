"""The metrics, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from training import metrics


@pytest.fixture
def predictions():
    random = np.random.default_rng(0)
    counts = random.multinomial(10, [0.3, 0.3, 0.4], size=500) + 1
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    return np.array([random.choice(3, p=row) for row in probabilities]), probabilities


def test_the_figures_match_scikit_learn_with_ties(predictions):
    labels, probabilities = predictions
    found = metrics.summarise(labels, probabilities)
    assert found["log_loss"] == pytest.approx(reference.log_loss(labels, probabilities))
    assert found["auc"] == pytest.approx(reference.roc_auc_score(labels == 0, probabilities[:, 0]))
    assert found["macro_f1"] == pytest.approx(
        reference.f1_score(labels, probabilities.argmax(1), average="macro")
    )


def test_ties_at_the_cut_count_in_proportion_whatever_their_order():
    risk = np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    for tied in ([1, 0, 0, 0], [0, 0, 0, 1]):
        at_risk = np.array([1, *tied, 0, 0, 0, 0, 0], dtype=bool)
        assert metrics.precision_recall_at(at_risk, risk, 0.3) == (0.5, 0.75)


def test_calibration_error_is_the_mean_gap():
    risk = np.repeat([0.2, 0.6], [30, 10])
    at_risk = np.r_[np.arange(30) < 6, np.arange(10) < 2]
    assert [part.n for part in metrics.calibration_bins(at_risk, risk)] == [30, 10]
    assert metrics.calibration_error(at_risk, risk) == pytest.approx(0.1)


def test_what_cannot_be_measured_is_none(predictions):
    labels, probabilities = predictions
    for label in (0, 1):
        found = metrics.summarise(labels[labels == label], probabilities[labels == label])
        assert found["auc"] is found["precision_top_tenth"] is found["recall_top_tenth"] is None
    assert set(metrics.summarise(labels[:0], probabilities[:0]).values()) == {None}


def test_the_paired_interval_is_a_t_interval_over_students():
    first, second = np.random.default_rng(0).random((2, 40))
    expected = ((first - second).mean(), *stats.ttest_rel(first, second).confidence_interval())
    assert metrics.paired_interval(first, second, np.arange(40)) == pytest.approx(expected)
    repeated = (np.repeat(values, 5) for values in (first, second, np.arange(40)))
    assert metrics.paired_interval(*repeated) == pytest.approx(expected)


def test_one_student_proves_nothing():
    assert metrics.paired_interval(np.ones(3), np.zeros(3), ["a"] * 3) == (1, -np.inf, np.inf)
