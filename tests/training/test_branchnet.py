"""The default family's closed forms, against slow and obvious calculations."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import torch

from tests.training.planted import FEATURES, SOURCES, log_odds, planted
from training.data import Dataset, Feature
from training.encoding import NumberCode
from training.families.branchnet.network import Network
from training.families.branchnet.settings import MEMBERS, settings_for
from training.model import fit_model
from training.recipe import Recipe
from training.scores import to_probabilities


@pytest.fixture(scope="module")
def dataset():
    return planted()


@pytest.fixture(scope="module")
def model(dataset):
    return fit_model(Recipe(), dataset)


def brute_force_shapley(model, student, background):
    def worth(coalition):
        mixed = background.copy()
        for feature in model.features:
            if feature.branch in coalition:
                mixed[feature.name] = student[feature.name]
        return log_odds(model.predict(mixed)).mean()

    count = len(model.branches)
    return [
        sum(
            (worth({branch, *others}) - worth(others)) / (count * comb(count - 1, size))
            for size in range(count)
            for others in combinations([other for other in model.branches if other != branch], size)
        )
        for branch in model.branches
    ]


def test_the_closed_form_gives_the_brute_force_shapley_values(model, dataset):
    students = planted(4, seed=1).frame
    found = model.explain(students, ()).contributions
    expected = [brute_force_shapley(model, student, dataset.frame) for _, student in students.iterrows()]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert model.baseline == pytest.approx(log_odds(model.predict(dataset.frame)).mean(), abs=1e-5)


@pytest.mark.parametrize("change_branch", ["academic", "money"])
def test_an_effect_is_the_fall_when_the_source_is_made_typical(dataset, change_branch):
    features = [replace(f, branch=change_branch) if f.name == "grade_change" else f for f in FEATURES]
    model = fit_model(Recipe(), replace(dataset, features=tuple(features)))
    frame = planted(50, seed=1).frame
    effects = model.explain(frame, [*SOURCES, "not an input"]).effects
    for position, source in enumerate(SOURCES):
        typical = frame.assign(**{f.name: model.typical[f.name] for f in features if f.source == source})
        fall = log_odds(model.predict(frame)) - log_odds(model.predict(typical))
        np.testing.assert_allclose(effects[:, position], fall, atol=1e-5)
    assert not effects[:, -1].any()


def test_the_exported_weights_compute_what_torch_trained():
    generator = torch.Generator().manual_seed(0)
    spans = [slice(0, 3), slice(3, 3), slice(3, 7), slice(7, 9)]
    network = Network([3, 0, 4, 2], torch.full((2, 3), 1 / 3), 2, settings_for(600), generator)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn(parameter.shape, generator=generator)
    inputs = torch.randn(20, 9, generator=generator)
    expected = network(inputs, torch.zeros(20, dtype=torch.long)).detach().exp().numpy().transpose(0, 2, 1)
    scores = network.export().forward(inputs.numpy().T, spans).scores()
    np.testing.assert_allclose(to_probabilities(scores), expected, atol=1e-5)


def test_it_learns_an_interaction_between_branches():
    def crossed(seed):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
        features = (Feature("a", "number", "one", "a"), Feature("b", "number", "two", "b"))
        labels = (frame.a * frame.b > 0).to_numpy(dtype=int)
        return replace(planted(classes=2), frame=frame, features=features, labels=labels)

    predicted = fit_model(Recipe(), crossed(0)).predict(crossed(1).frame).argmax(axis=1)
    assert (predicted == crossed(1).labels).mean() > 0.9


def test_groups_trained_side_by_side_equal_groups_trained_in_turn(monkeypatch, dataset):
    monkeypatch.setattr("training.families.branchnet.settings.LARGE", len(dataset))
    model = fit_model(Recipe(), dataset)
    with ThreadPoolExecutor(1) as executor:
        assert fit_model(Recipe(), dataset, executor=executor).to_bytes() == model.to_bytes()
    assert len(model.curves) == MEMBERS


def test_scoring_imports_no_training_library(model, tmp_path):
    (tmp_path / "model").write_bytes(model.to_bytes())
    script = """
import pathlib, sys
from training.data import frame_of
from training.model import Model
model = Model.from_bytes(pathlib.Path(sys.argv[1]).read_bytes())
model.explain(frame_of([model.typical], model.features), ["grade"])
print(sorted({"torch", "lightgbm", "sklearn", "scipy"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True)
    assert run.stdout.strip() == "[]", run.stderr


def test_a_better_grade_raises_no_risk_where_a_like_column_carries_the_effect():
    random = np.random.default_rng(0)
    average = random.normal(size=3_000)
    frame = pd.DataFrame({"average": average, "latest": average + random.normal(0, 0.5, len(average))})
    at_risk = random.logistic(size=len(frame)) < 0.3 * frame["latest"] - 1.3 * average - 1
    features = tuple(Feature(name, "number", "academic", name) for name in frame)
    dataset = Dataset(
        frame, features, ("left", "stayed"), 1 - at_risk.to_numpy(int), frame.index.to_numpy(str)
    )
    model = fit_model(Recipe(), dataset)
    rise = model.predict(frame.assign(latest=frame["latest"] + 0.5))[:, 0] - model.predict(frame)[:, 0]
    assert np.mean(rise > 0.01) < 0.01


def test_a_step_in_the_tail_of_a_count_gets_its_own_ramp():
    terms = pd.Series(np.repeat(np.arange(1.0, 11), [3_000] * 7 + [400, 400, 100]))
    assert NumberCode.fit(terms, bins=3, robust=False).knots == [*range(1, 11)]
    assert NumberCode.fit(terms[::20], bins=3, robust=False).knots == [1, 3, 5, 10]
