"""The simple models that a trained one is set beside."""

from dataclasses import replace

import numpy as np

from tests.training.planted import planted
from training.baselines import forward_baselines, out_of_fold_baselines
from training.metrics import log_loss


def test_each_baseline_beats_the_simpler_one():
    train, test = planted(), planted(2000, seed=1)
    for labels, found in (
        (train.labels, out_of_fold_baselines(train)),
        (test.labels, forward_baselines(train, test.frame)),
    ):
        base, column, regression = (log_loss(labels, probabilities) for probabilities in found.values())
        assert base - 0.05 > column > regression + 0.05


def test_nothing_beats_the_base_rate_on_shuffled_labels():
    dataset = planted()
    dataset = replace(dataset, labels=np.random.default_rng(0).permutation(dataset.labels))
    losses = {name: log_loss(dataset.labels, found) for name, found in out_of_fold_baselines(dataset).items()}
    assert min(losses.values()) > losses["base_rate"] - 0.005


def test_results_follow_the_rows_in_any_order():
    dataset, order = planted(), np.random.default_rng(0).permutation(600)
    shuffled = out_of_fold_baselines(dataset.take(order))
    for name, probabilities in out_of_fold_baselines(dataset).items():
        np.testing.assert_allclose(shuffled[name], probabilities[order], atol=1e-6)


def test_an_absent_class_an_empty_column_and_a_new_category_give_probabilities():
    train = planted()
    train = replace(train, frame=train.frame.assign(noise=np.nan)).take(train.labels != 1)
    for probabilities in forward_baselines(
        train, planted(20).frame.assign(fees="new", grade=np.nan)
    ).values():
        assert (probabilities > 0).all()
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
