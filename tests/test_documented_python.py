"""The Python that the docs of release 0.1.0 showed still runs.

The examples are kept here as they were published, since today's docs may show other ways.
"""

import importlib
import sys
import tomllib
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

SIMULATING = """
from pathlib import Path
from scorer.demo.college import simulate_college

college = simulate_college(students=5_000, seed=1)
college.write(Path("college"))  # terms.csv, students.csv, enrolments.csv, outcomes.csv, advisers.csv
print(college.config_text)
"""

TRAINING = """
from training.model import Model, fit_model
from training.recipe import Recipe

model = fit_model(Recipe(), dataset)  # a training.data.Dataset; class 0 is the risk
predicted = model.predict(frame)  # (rows, classes)
held_out = model.out_of_fold(frame, students)  # from the member that never saw each student
explained = model.explain(frame, ["gpa_term"])  # probabilities, contributions and effects
reloaded = Model.from_bytes(model.to_bytes())
"""

# What "Adding a family" asked for, with the imports of the module that it gave as the pattern.
NEW_FAMILY = """
from training.memberwise.family import NetworkFamily
from training.memberwise.layers import dense
from training.memberwise.layout import Layout
from training.memberwise.training import Network, Schedule


class SmallNetwork(Network):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layers = dense(layout.width, 8, layout.classes)

    def forward(self, inputs):
        return self.layers(inputs)


class Ours(NetworkFamily):
    parts = {"scaling": "robust"}
    folds = 3
    network = SmallNetwork
    schedule = Schedule(rate=0.05, decay=1e-5, epochs=10, patience=8, starts=1)
"""


@pytest.fixture(scope="module")
def dataset():
    from training.data import Dataset, Feature

    rng = np.random.default_rng(0)
    gpa = rng.uniform(0, 4, 200)
    return Dataset(
        frame=pd.DataFrame({"gpa_term": gpa, "commute": rng.uniform(5, 90, 200)}),
        features=(
            Feature("gpa_term", "number", "academic", "gpa_term"),
            Feature("commute", "number", "socioeconomic", "commute"),
        ),
        classes=("left", "stayed"),
        labels=(gpa + rng.normal(0, 0.5, 200) > 1.5).astype(int),
        students=np.array([f"S{number}" for number in range(200)], object),
    )


def test_simulating_a_college(tmp_path, capsys):
    with chdir(tmp_path):
        exec(SIMULATING, {})
    written = {path.name for path in (tmp_path / "college").iterdir()}
    assert written >= {"terms.csv", "students.csv", "enrolments.csv", "outcomes.csv", "advisers.csv"}
    assert tomllib.loads(capsys.readouterr().out)["target"]["kind"] == "persistence"


def test_training_in_code(dataset):
    names = {"dataset": dataset, "frame": dataset.frame, "students": dataset.students}
    exec(TRAINING, names)
    predicted, explained = names["predicted"], names["explained"]
    assert predicted.shape == names["held_out"].shape == explained.contributions.shape == (200, 2)
    assert predicted[dataset.labels == 0, 0].mean() > 0.5 > predicted[dataset.labels == 1, 0].mean()
    assert explained.effects.shape == (200, 1)
    np.testing.assert_allclose(explained.probabilities, predicted, atol=1e-6)
    np.testing.assert_array_equal(names["reloaded"].predict(dataset.frame), predicted)


def test_a_family_added_as_one_file(dataset, tmp_path, monkeypatch, request):
    from training import families
    from training.family import Family
    from training.model import fit_model
    from training.recipe import Recipe

    (tmp_path / "ours.py").write_text(NEW_FAMILY)
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("training.families.ours", None))
    assert issubclass(importlib.import_module("training.families.ours").Ours, Family)

    risk = fit_model(Recipe(family="ours"), dataset).predict(dataset.frame)[:, 0]
    assert risk[dataset.labels == 0].mean() > risk[dataset.labels == 1].mean()
