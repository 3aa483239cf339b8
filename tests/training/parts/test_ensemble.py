"""The validation-weighted ensemble."""

import numpy as np

from training.parts.ensemble import member_weights


def test_better_members_weigh_more_and_none_weighs_nothing():
    labels, folds = np.arange(300) % 2, np.arange(300) // 100
    on_truth = np.array([0.9, 0.7, 0.2])[folds]
    risk = np.where(labels == 0, on_truth, 1 - on_truth)
    weights = member_weights(labels, np.column_stack([risk, 1 - risk]), folds)
    assert weights[0] > weights[1] > weights[2] > 0
    np.testing.assert_allclose(weights.sum(), 1)


def test_an_easy_fold_earns_nothing():
    labels, folds = np.repeat([1, 0, 1], [100, 20, 80]), np.arange(200) // 100
    base_rates = np.tile([0.1, 0.9], (200, 1))
    np.testing.assert_allclose(member_weights(labels, base_rates, folds), [0.5, 0.5])
