"""The weighted ensemble, whose weights are fitted to students that no member trained on."""

from dataclasses import replace
from itertools import product

import numpy as np

from tests.training.planted import planted
from training.family import Job
from training.folds import folds_of
from training.members import member_weights, plan_members, validation_rows
from training.metrics import log_loss
from training.recipe import Recipe
from training.scores import pool, to_probabilities

WEIGHTED = Recipe(ensemble="weighted").with_parts({})


def noisy_members(*deviations, rows=3000):
    """Members whose log-odds are the true ones plus noise of these sizes, and the labels."""
    random = np.random.default_rng(0)
    true = random.normal(scale=2, size=rows)
    log_odds = np.array([true + random.normal(scale=size, size=rows) for size in deviations])
    labels = (random.logistic(size=rows) > true).astype(int)
    return np.stack([log_odds, np.zeros_like(log_odds)], axis=2), labels


def test_better_members_weigh_more_and_none_weighs_nothing():
    weights = member_weights(*noisy_members(0.5, 1, 3))
    assert weights[0] > weights[1] > weights[2] > 0
    np.testing.assert_allclose(weights.sum(), 1)


def test_no_other_weights_do_better():
    scores, labels = noisy_members(0.5, 1, 3)

    def loss(weights):
        return log_loss(labels, to_probabilities(pool(scores, np.divide(weights, sum(weights)))))

    assert loss(member_weights(scores, labels)) < min(map(loss, product(range(1, 6), repeat=3))) + 1e-4


def test_members_that_agree_weigh_the_same():
    np.testing.assert_allclose(member_weights(*noisy_members(0, 0)), [0.5, 0.5])


def test_no_member_trains_on_a_student_that_the_weights_are_fitted_to():
    dataset = planted(300).take(np.tile(np.arange(300), 2))
    folds = folds_of(dataset.students, 3)
    validation = set(dataset.students[validation_rows(WEIGHTED, dataset, folds)])
    assert 20 < len(validation) < 60
    for member in plan_members(Job(dataset, (), WEIGHTED, lambda share: None), folds):
        assert not validation & set(dataset.students[member.train])
    assert not validation_rows(Recipe().with_parts({}), dataset, folds).any()


def test_the_only_students_at_risk_are_never_set_aside():
    dataset = planted(300)
    folds = folds_of(dataset.students, 3)
    labels = np.where(validation_rows(WEIGHTED, dataset, folds), 0, 1)
    assert not validation_rows(WEIGHTED, replace(dataset, labels=labels), folds).any()
