from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.training.planted import planted
from training.comparison.contenders import (
    BASELINES,
    CLASSIFIERS,
    NETWORKS,
    baseline_contender,
    family_contender,
)
from training.comparison.networks import FAMILIES
from training.comparison.trials import Split, evaluate, stratified_splits
from training.data import Feature
from training.errors import TooLittleData
from training.memberwise.layout import Layout
from training.recipe import Recipe

DATASET = planted(500)


def test_splits_are_stratified_apart_and_repeatable():
    first, second = stratified_splits(DATASET, 2)
    train, test = first.examples(0)
    assert (len(train), len(test)) == (400, 100)
    assert not set(train.students) & set(test.students)
    assert np.bincount(test.labels) == pytest.approx(np.bincount(DATASET.labels) / 5, abs=1)
    assert list(first.examples(3)[1].students) == list(test.students) != list(second.examples(0)[1].students)


def test_an_outcome_with_one_student_is_named():
    labels = np.minimum(DATASET.labels, 1)
    labels[0] = 2
    with pytest.raises(TooLittleData, match="'graduate'"):
        stratified_splits(replace(DATASET, labels=labels), 2)


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "majority"])
def test_each_baseline_learns_the_planted_signal(name):
    result = evaluate(baseline_contender(name), stratified_splits(DATASET, 1))
    assert result.mean("auc") > (0.62 if name == "decision-tree" else 0.72)
    assert result.confusion.sum() == 100
    assert bool(result.trials[0].curves) == (name in NETWORKS)


def test_the_single_branch_networks_have_one_branch():
    layout = Layout.fit(DATASET, robust=False)
    assert len(FAMILIES["single-cnn"].network(layout).embeddings) == 1
    first_layer = FAMILIES["single-dnn"].network(layout).branches[0]
    assert first_layer.mask[:, : layout.width - 1].all()


def test_a_family_is_judged_better_than_the_majority():
    splits, shares = stratified_splits(DATASET, 3), []
    family = evaluate(family_contender(Recipe()), splits, shares.append)
    majority = evaluate(baseline_contender("majority"), splits)
    assert majority.mean("accuracy") == pytest.approx(np.bincount(DATASET.labels).max() / 500, abs=0.01)
    assert [family.verdict(majority, name) for name in ("log_loss", "auc")] == ["better", "better"]
    assert majority.verdict(family, "log_loss") == "worse"
    assert family.verdict(family, "log_loss") == "no clear difference"
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_model_that_memorises_gains_nothing_on_shuffled_labels():
    shuffled = replace(DATASET, labels=np.random.default_rng(0).permutation(DATASET.labels))
    assert evaluate(baseline_contender("decision-tree"), stratified_splits(shuffled, 5)).mean("auc") < 0.57


def test_a_slow_baseline_trains_on_a_sample(monkeypatch):
    monkeypatch.setitem(CLASSIFIERS, "svc", replace(CLASSIFIERS["svc"], most_rows=100))
    [trial] = evaluate(baseline_contender("svc"), stratified_splits(DATASET, 1)).trials
    assert (trial.train_rows, trial.test_rows) == (400, 100)
    assert 100 <= trial.rows_used <= 103


@pytest.mark.parametrize("name", ["xgboost", "qda", "knn"])
def test_text_new_categories_and_an_unseen_outcome_are_coped_with(name):
    dataset = replace(
        DATASET,
        frame=DATASET.frame.assign(note="finds it hard"),
        features=(*DATASET.features, Feature("note", "text", "notes", "note")),
    )
    train, test = dataset.take(dataset.labels != 1), dataset.take(np.arange(100))
    test.frame["programme"] = pd.Categorical(["new"] * 100)
    result = evaluate(baseline_contender(name), [Split("only", lambda steps: (train, test))])
    assert result.confusion[:, 1].sum() == 0
    assert result.mean("log_loss") < 4


def test_a_baseline_refuses_columns_that_never_vary():
    constant = replace(DATASET, frame=DATASET.frame.iloc[np.zeros(500, dtype=int)].reset_index(drop=True))
    with pytest.raises(TooLittleData, match="varies"):
        evaluate(baseline_contender("lda"), stratified_splits(constant, 1))
