"""The stored classifiers predict what scikit-learn's do."""

import numpy as np
import pytest

from tests.training.planted import planted
from training.families import family_names, load_family
from training.families.fusion import estimators, fit_classifiers
from training.memberwise.layout import Layout


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_arrays_predict_as_the_estimators_do(classes):
    train, test = planted(200), planted(100, seed=1)
    layout = Layout.fit(train, robust=False)
    matrix, unseen = (layout.encode(part.frame).astype(np.float64) for part in (train, test))
    labels = np.where(np.arange(200) < 20, classes - 1, train.labels.clip(max=classes - 1))

    stored = fit_classifiers(matrix, labels, seed=0)
    for name, estimator in estimators(seed=0).items():
        estimator.fit(matrix, labels)
        if name == "svm":
            expected = estimator.decision_function(unseen).reshape(len(unseen), -1)
            np.testing.assert_allclose(stored[name].margins(unseen), expected, atol=1e-4)
            assert (
                stored[name].probabilities(unseen).argmax(axis=1) == estimator.predict(unseen)
            ).mean() > 0.8
        else:
            np.testing.assert_allclose(
                stored[name].probabilities(unseen), estimator.predict_proba(unseen), atol=1e-8
            )


def test_classifiers_that_need_a_spread_sit_out_without_one():
    matrix = np.random.default_rng(0).normal(size=(40, 3))
    labels = np.arange(40) % 2
    assert set(fit_classifiers(np.zeros((40, 3)), labels, seed=0)) == {"dt", "rf"}
    labels[0] = 2
    assert set(estimators(0)) - set(fit_classifiers(matrix, labels, seed=0)) == {"qda"}


def test_only_fusion_says_that_it_stores_students_rows():
    assert [name for name in family_names() if load_family(name).holds_rows] == ["fusion"]
