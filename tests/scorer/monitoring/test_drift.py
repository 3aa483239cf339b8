"""Drift in columns, branches and the score."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance

from scorer.config.columns import Column
from scorer.monitoring.drift import find_drift
from scorer.monitoring.shifts import column_changes
from scorer.targets import open_target
from tests.benchmarks.alert_rates import SHIFTED, drifted, shifted, simulate
from tests.monitored import recorded_target, score, train_champion, with_tonights

CURRENT, TRAINING = 300, 600


@pytest.fixture(scope="module")
def champion():
    return train_champion(simulate(0, 120))


@pytest.fixture(scope="module")
def target():
    return simulate(1)


@pytest.fixture(scope="module")
def drift_of():
    """The rows for one more column, given its training values and tonight's."""
    mark = np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"mark": np.tile(mark, 3)})
    left = table["mark"] + np.random.default_rng(1).normal(size=len(table)) > 0.5
    table["outcome"] = pd.Series(np.where(left, "left", "stayed")).where(table.index < TRAINING)
    champion = train_champion(recorded_target(table))

    def drift_of(training, current, **column):
        values = pd.Series([*np.resize(training, TRAINING), *np.resize(current, CURRENT)])
        target = recorded_target(table.assign(extra=values), {"extra": column})
        rows, alerts = find_drift(target, score(target, champion))
        assert {row.status for row in rows if row.subject != "extra"} == {"ok"}
        assert {alert.subject for alert in alerts} == {row.subject for row in rows if row.status == "alert"}
        return {row.metric.removeprefix("category_"): row for row in rows if row.subject == "extra"}

    return drift_of


@pytest.mark.parametrize("values", [["a", "b", "b"], [1.0, 2.0, 2.0, 7.0, np.nan]])
def test_the_same_proportions_in_600_and_300_rows_are_no_drift(drift_of, values):
    rows = drift_of(values, values)
    assert {row.status for row in rows.values()} == {"ok"}
    assert (rows["shift"].value, rows["shift"].compared_with) == (0, "the training rows")


def test_a_column_that_turns_empty_is_named(drift_of):
    rows = drift_of([1.0, 2.0], [np.nan])
    assert (rows["missing_share"].status, rows["missing_share"].value) == ("alert", 1)
    assert (rows["shift"].status, rows["shift"].value, rows["shift"].note) == (
        "insufficient_data",
        None,
        "empty",
    )


@pytest.mark.parametrize(("values", "note"), [([np.nan], "empty"), ([3.0], "constant"), (["a"], "constant")])
def test_an_empty_or_constant_column_has_its_own_status(drift_of, values, note):
    rows = drift_of(values, values)
    assert (rows["shift"].status, rows["shift"].note) == ("insufficient_data", note)
    assert rows["missing_share"].status == "ok"


@pytest.mark.parametrize(("before", "now"), [([1.0, 2.0], [1.0]), ([1.0], [2.0]), ([2.0], [1.0])])
def test_a_column_that_sticks_at_one_value_has_drifted(drift_of, before, now):
    row = drift_of(before, now)["shift"]
    assert (row.status, row.note) == ("alert", "constant")


def test_a_numbers_shift_is_scipys_wasserstein_distance_in_standard_deviations(drift_of):
    random = np.random.default_rng(0)
    before, now = random.normal(50, 10, TRAINING), random.normal(53, 15, CURRENT)
    row = drift_of(before, now)["shift"]
    before, now = (np.percentile(values, range(1, 100)) for values in (before, now))
    assert row.value == pytest.approx(wasserstein_distance(before, now) / before.std(), rel=1e-4)
    assert row.status == "alert"


def test_a_spike_that_moves_by_a_sliver_or_one_wild_value_is_no_drift(drift_of):
    marks = np.array([0.0, 0.0, 11.0, 12.0, 14.0])
    assert drift_of(marks, marks + 0.2)["shift"].status == "ok"
    assert drift_of(marks, [1e9, *np.resize(marks, CURRENT)])["shift"].value < 0.05


def test_a_wild_value_in_the_reference_hides_no_shift(drift_of):
    marks = np.random.default_rng(0).normal(size=TRAINING)
    assert drift_of([1e9, *marks], marks + 0.6)["shift"].status == "alert"


def test_a_vanished_category_is_measured(drift_of):
    rows = drift_of(["a", "b", "c"], ["a", "b"])
    assert (rows["shift"].status, rows["vanished_share"].value) == ("alert", pytest.approx(1 / 3))


@pytest.mark.parametrize(("new", "status"), [(1, "ok"), (60, "alert")])
def test_a_category_first_seen_tonight_is_counted(drift_of, new, status):
    row = drift_of(["a", "b"], ["new"] * new + ["a", "b"] * CURRENT)["unseen_share"]
    assert (row.value, row.status) == (new / CURRENT, status)


def test_letter_case_and_naturally_new_values_are_no_drift(drift_of):
    assert drift_of(["Yes", "No"], ["YES", "no"])["shift"].value == 0
    schools = np.random.default_rng(0).integers(1_000, size=TRAINING + CURRENT).astype(str)
    rows = drift_of(schools[:TRAINING], schools[TRAINING:])
    assert rows["unseen_share"].value > 0.4
    assert {row.status for row in rows.values()} == {"ok"}


def test_small_cohorts_seldom_look_different_by_chance():
    random, column = np.random.default_rng(0), Column(kind="number")
    draws = [(pd.Series(random.exponential(size=size)) for size in (40, 400)) for _ in range(300)]
    assert np.mean([column_changes(*pair, column)["shift"].p_value < 0.05 for pair in draws]) < 0.08


def test_an_unchanged_college_is_set_against_three_terms_of_its_season(target, champion):
    rows, alerts = find_drift(target, score(target, champion))
    assert alerts == []
    terms = target.records.terms["term_code"]
    assert {row.compared_with for row in rows} == {", ".join(terms[target.term - back] for back in (9, 6, 3))}
    subjects = {*target.config.columns, *champion.model.branches, "risk"}
    assert {row.subject for row in rows} == subjects


@pytest.mark.parametrize("name", SHIFTED[::2])
def test_half_a_standard_deviation_is_named(target, champion, name):
    assert drifted(shifted(target, name), champion)[0] == name


def test_significance_without_size_is_no_alert(target, champion):
    def one_in_eleven(values):
        return np.where(np.arange(len(values)) % 11 == 0, np.float32(0), values)

    changed = with_tonights(target, "work_hours", one_in_eleven)
    rows, alerts = find_drift(changed, score(changed, champion))
    [row] = [row for row in rows if (row.subject, row.metric) == ("work_hours", "shift")]
    assert row.p_value < 1e-6
    assert alerts == []


def test_alerts_are_ranked_by_effect_on_the_score_and_not_by_size(target, champion):
    changed = with_tonights(target, "work_hours", lambda values: np.asarray(values) + 12)
    changed = with_tonights(changed, "age_at_entry", lambda values: np.asarray(values) + 30)
    rows, alerts = find_drift(changed, score(changed, champion))
    assert [alert.subject for alert in alerts][:2] == ["work_hours", "age_at_entry"]
    found = {row.subject: row for row in rows if row.status == "alert" and row.metric.endswith("shift")}
    assert found["work_hours"].value < found["age_at_entry"].value
    assert found["work_hours"].effect > 0 == found["age_at_entry"].effect
    assert found["socioeconomic"].value > 0
    assert found["socioeconomic"].rank > found["age_at_entry"].rank


def test_a_column_that_changes_every_year_is_no_news(target, champion):
    records = target.records
    values = records.enrolment_values
    by_year = values.assign(weekly_logins=values["weekly_logins"] + 50 * (records.enrolments["term"] // 3))
    changed = open_target(replace(records, enrolment_values=by_year), target.config)
    rows, _ = find_drift(changed, score(changed, champion))
    [row] = [row for row in rows if (row.subject, row.metric) == ("weekly_logins", "shift")]
    assert (row.value > 1, row.status) == (True, "ok")


@pytest.mark.parametrize("college", [{"students": 12}, {"students": 200, "years": 0}], ids=["tiny", "new"])
def test_too_few_students_or_no_earlier_year_is_insufficient(champion, college):
    small = simulate(1, **college)
    rows, alerts = find_drift(small, score(small, champion))
    assert ({(row.status, row.value, row.n) for row in rows}, alerts) == (
        {("insufficient_data", None, None)},
        [],
    )
