"""Columns that give the outcome away are found, and honest ones are not."""

import numpy as np
import pandas as pd
import pytest

from scorer.records.give_aways import BY_EMPTINESS, BY_VALUE, gives_away
from scorer.targets import open_target
from scorer.targets.kept_out import find_give_aways
from scorer.targets.training import training_examples
from training.data import Dataset, Feature

ROWS = 1_200
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.choice(3, ROWS, p=[0.3, 0.2, 0.5])
NOISE, CHANCE = RANDOM.normal(size=ROWS), RANDOM.random(ROWS)
LEFT = LABELS == 0


@pytest.mark.parametrize(
    ("column", "how"),
    [
        pytest.param(np.array(["gone", "here", "done"])[LABELS], BY_VALUE, id="a copy"),
        pytest.param(NOISE - 6 * LEFT, BY_VALUE, id="a final mark"),
        pytest.param(np.array([2, 1, 3])[LABELS], BY_VALUE, id="a code with the risk in the middle"),
        pytest.param(LEFT ^ (CHANCE < 0.003), BY_VALUE, id="a flag with a few slips"),
        pytest.param(LABELS == 2, BY_VALUE, id="a flag for graduates"),
        pytest.param(np.where(LEFT, np.nan, NOISE), BY_EMPTINESS, id="empty for leavers"),
        pytest.param(np.where(LABELS == 2, NOISE, np.nan), BY_EMPTINESS, id="a degree's mark"),
        pytest.param(
            np.where(LEFT & (CHANCE < 0.6), NOISE.astype(str), None), BY_EMPTINESS, id="most leavers' dates"
        ),
        pytest.param(NOISE - 2.5 * LEFT, None, id="an honest AUC of 0.96"),
        pytest.param(np.arange(ROWS).astype(str), None, id="unique values"),
        pytest.param((CHANCE * 600).astype(int).astype(str), None, id="600 categories"),
        pytest.param(np.where(np.where(LEFT, 0.7, 0.1) > CHANCE, np.nan, NOISE), None, id="often empty"),
        pytest.param(np.full(ROWS, np.nan), None, id="empty"),
        pytest.param(np.ones(ROWS), None, id="constant"),
    ],
)
def test_one_column(column, how):
    assert gives_away(pd.Series(column), LABELS) == how


def test_a_tiny_sample_proves_nothing():
    labels = np.repeat([0, 1], [8, 30])
    assert gives_away(pd.Series(labels), labels) is None
    assert gives_away(pd.Series([], dtype=float), np.array([], dtype=int)) is None


def test_a_rare_class_among_many_rows_is_judged_in_full():
    labels = np.ones(100_000, dtype=int)
    labels[::2_500] = 0
    assert gives_away(pd.Series(labels), labels) == BY_VALUE


def test_a_students_own_value_in_their_other_terms_is_no_give_away():
    students = np.repeat(np.arange(ROWS), 8).astype(str).astype(object)
    frame = pd.DataFrame({"address": pd.Categorical(students)})
    features = (Feature("address", "category", "home", "address"),)
    dataset = Dataset(
        frame, features, ("a", "b", "c"), np.repeat(LABELS, 8), students, np.tile(range(8), ROWS)
    )
    assert find_give_aways(dataset, ["address"]) == []


def test_the_source_is_named_once_unless_the_config_insists():
    frame = pd.DataFrame(
        {"mark": NOISE, "mark [mean]": 1.0 * LEFT, "mark [change]": 2.0 * LEFT, "age": CHANCE}
    )
    features = tuple(Feature(name, "number", "all", name.split()[0]) for name in frame)
    dataset = Dataset(frame, features, ("a", "b", "c"), LABELS, np.arange(ROWS))
    assert [alert.subject for alert in find_give_aways(dataset, ["mark", "age"])] == ["mark"]
    assert find_give_aways(dataset, ["age"]) == []


@pytest.mark.parametrize("checkpoint", ["term_start", "term_end"])
def test_the_simulated_college_has_none(college, checkpoint):
    assert training_examples(open_target(college.records(), college.config), checkpoint).findings == []


def test_wous_second_assignment_is_honest_and_its_total_is_not(data_dir):
    table = pd.read_csv(next((data_dir / "wou").glob("*.csv")))
    labels = (table.pop("Class") != "W").to_numpy(int)
    assert [name for name in table if gives_away(table[name], labels)] == ["Course Grade", "Total [100]"]
