from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from scorer.demo.college import simulate_college
from scorer.demo.study import TRUE_EFFECTS
from scorer.records.snapshot import read_records
from scorer.targets import open_target

DAYS = [date(2023, 12, 31), date(2024, 1, 1), date(2024, 2, 29), date(2025, 4, 1), date(2025, 7, 15)]


@pytest.fixture(scope="module")
def large():
    return simulate_college(20_000, seed=3)


@pytest.mark.parametrize("today", DAYS)
def test_today_is_inside_a_required_term_and_moves_only_the_dates(college, today):
    moved = simulate_college(300, today=today)
    for day in (today, today + timedelta(days=30)):
        target = open_target(moved.records(), moved.config, day)
        assert list(target.current) == ["term_start"]
        assert len(target.current["term_start"]) == 300
    assert moved.tables["enrolments"].drop("term_code").equals(college.tables["enrolments"].drop("term_code"))


@pytest.mark.parametrize("size", [1, 17, 2_345])
def test_any_number_of_current_students(size):
    college = simulate_college(size, seed=size)
    assert len(open_target(college.records(), college.config).current["term_start"]) == size


def test_the_seed_decides_everything(college):
    assert simulate_college(300).tables["students"].equals(college.tables["students"])
    assert not simulate_college(300, seed=1).tables["students"].equals(college.tables["students"])


def test_it_has_summers_stop_outs_and_every_kind_of_outcome(large):
    records = large.records()
    assert set(records.outcomes["kind"]) == {"award", "withdrawn", "transfer", "excluded"}
    assert records.enrolments_per_term[~records.terms["required"]].sum() > 0
    inputs = open_target(records, large.config).current["term_start"].inputs()
    assert 0.01 < (inputs.frame["[terms missed]"] > 0).mean() < 0.2
    assert {feature.branch for feature in inputs.features} == {
        "academic",
        "engagement",
        "family",
        "socioeconomic",
    }


def test_the_true_effects_are_found_again(large):
    records = large.records()
    examples = open_target(records, large.config).examples("term_end")
    required = np.flatnonzero(records.terms["required"])
    following = required[np.searchsorted(required, examples.terms) + 1]
    came_back = np.isin(records.keys(examples.students, following), records.enrolment_keys)
    without_effect = {"commute_minutes": 0, "entry_score": 0, "age_at_entry": 0, "weekly_logins": 0}
    effects = pd.Series(TRUE_EFFECTS | without_effect)
    columns = pd.DataFrame({name: examples.values(name) for name in effects.index})
    columns = columns.apply(lambda column: column == "yes" if column.dtype == "category" else column)
    columns = columns.astype(float).fillna({"entry_score": 68})
    model = LogisticRegression(C=1e6).fit((columns - columns.mean()) / columns.std(), ~came_back)
    np.testing.assert_allclose(model.coef_[0], effects * columns.std(), atol=0.03)


def test_the_records_in_memory_are_those_that_the_loader_stores(loaded_college):
    with loaded_college.connect() as connection:
        stored = read_records(connection, loaded_college.config)
    made = loaded_college.college.records()
    for name in ("terms", "student_values", "enrolments", "enrolment_values", "outcomes"):
        pd.testing.assert_frame_equal(
            getattr(stored, name).astype(object), getattr(made, name).astype(object)
        )


def test_its_files_load_as_they_are(loaded_institution):
    site = loaded_institution
    site.query("TRUNCATE scorer.students, scorer.terms CASCADE")
    for kind, path in site.college.write(site.cli.folder / "files").items():
        site.cli.ok("load", kind, path)
    assert site.query("SELECT count(*) FROM scorer.enrolments") == [(len(site.college.tables["enrolments"]),)]
