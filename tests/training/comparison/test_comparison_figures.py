import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from training.comparison.trials import TITLES, measure, paired_test
from training.metrics import class_f1, confusion_matrix


@pytest.mark.parametrize(
    "weights", [[1, 1, 1], [3, 0.01, 3], [1, 2]], ids=["three", "one never chosen", "two"]
)
def test_figures_match_scikit_learn(weights):
    random = np.random.default_rng(0)
    probabilities = random.dirichlet(np.array(weights) * 5, 300).clip(1e-6)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    labels, chosen = random.integers(0, len(weights), 300), probabilities.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(labels, chosen),
        "log_loss": metrics.log_loss(labels, probabilities),
        "auc": metrics.roc_auc_score(labels == 0, probabilities[:, 0]),
    }
    for mean in ("weighted", "macro"):
        scores = metrics.precision_recall_fscore_support(labels, chosen, average=mean, zero_division=0)
        expected |= zip((f"{mean}_precision", f"{mean}_recall", f"{mean}_f1"), scores[:3], strict=True)
    assert expected.keys() == TITLES.keys()
    assert measure(labels, probabilities) == pytest.approx(expected)
    confusion = confusion_matrix(labels, probabilities)
    assert confusion.tolist() == metrics.confusion_matrix(labels, chosen).tolist()
    assert class_f1(labels, probabilities) == pytest.approx(metrics.f1_score(labels, chosen, average=None))


def test_a_test_set_of_one_class_has_no_auc():
    figures = measure(np.ones(5, dtype=int), np.tile([0.2, 0.7, 0.1], (5, 1)))
    assert np.isnan(figures["auc"])
    assert figures["macro_f1"] == 1


def test_the_plain_test_is_scipys_and_the_correction_widens_it():
    first, second = np.random.default_rng(0).normal([[0.78], [0.77]], 0.01, (2, 10))
    found, plain = paired_test(first, second, 0.25), stats.ttest_rel(first, second)
    widening = np.sqrt((1 / 10 + 0.25) / (1 / 10))
    assert found.plain_p == pytest.approx(plain.pvalue)
    assert found.corrected_p == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / widening, 9))
    assert found.high - found.low == pytest.approx(np.ptp(plain.confidence_interval()) * widening)


def test_only_the_corrected_test_holds_its_level_when_splits_overlap():
    """Two models that are equally good, tested on ten random fifths of the same 200 students."""
    random = np.random.default_rng(0)
    tests = []
    for _ in range(300):
        gaps = random.normal(size=200)
        by_split = [random.choice(gaps, 40, replace=False).mean() for _ in range(10)]
        tests.append(paired_test(by_split, np.zeros(10), 0.25))
    assert np.mean([test.plain_p < 0.05 for test in tests]) > 0.2
    assert np.mean([test.is_clear for test in tests]) < 0.08


@pytest.mark.parametrize("first", [[0.7], [0.7, np.nan], [0.7, 0.7]])
def test_no_verdict_without_a_spread(first):
    found = paired_test(first, [0.6] * len(first), 0.25)
    assert found.difference == pytest.approx(0.1)
    assert np.isnan(found.corrected_p)
    assert not found.is_clear
