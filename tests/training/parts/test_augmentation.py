"""Synthetic examples resemble real ones, and are made from a member's training rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.training.planted import planted
from training.family import Job
from training.members import plan_members
from training.metrics import auc
from training.model import fit_model
from training.parts.augmentation import METHODS, augment, gan, swarm
from training.recipe import Recipe


@pytest.mark.parametrize("method", METHODS)
def test_synthetic_examples_keep_the_classes_the_ranges_and_the_signal(method):
    real = planted(500)
    real.frame["noise"] = np.nan
    made = augment(real, method, seed=0)

    np.testing.assert_array_equal(np.bincount(made.labels), np.bincount(real.labels))
    assert made.frame.dtypes.equals(real.frame.dtypes)
    assert made.frame["noise"].isna().all()
    assert made.frame["grade"].between(real.frame["grade"].min(), real.frame["grade"].max()).all()
    assert made.frame["grade"].std() == pytest.approx(real.frame["grade"].std(), rel=0.3)
    assert made.frame["grade_change"].isna().mean() == pytest.approx(0.1, abs=0.08)
    assert (made.frame["fees"] == "late").mean() == pytest.approx(0.3, abs=0.12)
    assert len(made.frame.merge(real.frame)) == 0
    signals = [auc(part.labels == 0, -part.frame["grade"].to_numpy()) for part in (made, real)]
    assert signals[0] == pytest.approx(signals[1], abs=0.1)


@pytest.mark.parametrize(("method", "name"), [("cvae", "grade"), ("cvae", "fees"), ("gan", "fees")])
def test_one_column_of_either_kind_is_enough(method, name, monkeypatch):
    monkeypatch.setattr(gan, "ROUNDS", 2)
    real = planted(60)
    features = tuple(feature for feature in real.features if feature.name == name)
    made = augment(replace(real, frame=real.frame[[name]], features=features), method, seed=0)
    assert made.frame[name].isin(real.frame[name]).all()
    assert made.frame[name].nunique() > 1


def test_a_members_parts_never_see_its_held_out_rows():
    real, folds = planted(200), np.arange(200) % 2
    changed = replace(real, frame=real.frame.copy(), labels=np.where(folds == 0, 0, real.labels))
    changed.frame.loc[folds == 0, ["grade", "logins", "noise"]] = 1000.0
    recipe = Recipe(selection="both", augmentation="noise").with_parts({})
    first, second = (
        plan_members(Job(data, (), recipe, lambda share: None), folds) for data in (real, changed)
    )

    assert first[0].features == second[0].features
    pd.testing.assert_frame_equal(first[0].synthetic.frame, second[0].synthetic.frame)
    assert not first[1].synthetic.frame.equals(second[1].synthetic.frame)


def test_the_default_family_takes_every_part_at_once():
    recipe = Recipe(scaling="robust", selection="both", augmentation="noise", ensemble="weighted")
    unseen = planted(500, seed=1)
    found, plain = (
        auc(unseen.labels == 0, fit_model(each, planted(400)).predict(unseen.frame)[:, 0])
        for each in (recipe, Recipe())
    )
    assert found > max(0.82, plain - 0.02)


@pytest.mark.parametrize(
    ("tuna", "rounds", "searches", "share"), [(gan.TUNA, gan.ROUNDS, 100, 0.8), (10, 30, 10, 0.5)]
)
def test_the_swarm_beats_a_random_search_of_the_same_length(tuna, rounds, searches, share):
    found, random, tried = [], [], []
    for seed in range(searches):
        generator = np.random.default_rng(seed)
        target = generator.random(4)

        def cost(position, target=target):
            tried.append(position)
            return np.abs(position - target).sum()

        found.append(np.abs(swarm.minimise(cost, 4, tuna, rounds, generator) - target).sum())
        random.append(np.abs(generator.random((tuna * rounds, 4)) - target).sum(axis=1).min())
    assert len(tried) == searches * tuna * rounds
    assert np.mean(found) < share * np.mean(random)
