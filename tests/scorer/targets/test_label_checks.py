"""Labels are withheld for terms with missing records, and only for those."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from scorer.config.presets import preset_config
from scorer.demo.college import simulate_college
from scorer.monitoring.feed import check_feed
from scorer.targets import open_target
from scorer.targets.examples import WITHHELD
from scorer.targets.label_checks import find_incomplete_terms
from tests.monitored import (
    midfield_records,
    recorded_target,
    term_of,
    thinned,
    with_monitoring,
    without_enrolments,
)

TODAY = date(2020, 11, 15)
COLLEGE = simulate_college(1_000, today=TODAY)
RECORDS, CONFIG = COLLEGE.records(), COLLEGE.config


def findings(records, config=CONFIG, as_of=TODAY):
    withheld, alerts = find_incomplete_terms(open_target(records, config, as_of))
    return withheld, {alert.kind: alert.subject for alert in alerts}


def without_awards(records, *codes):
    outcomes = records.outcomes
    lost = (outcomes["kind"] == "award") & outcomes["term"].isin([term_of(records, code) for code in codes])
    return replace(records, outcomes=outcomes[~lost])


@pytest.mark.parametrize("students", [40, 150, 1_000])
def test_sound_colleges_lose_nothing(students):
    for seed in range(4):
        assert findings(simulate_college(students, seed, TODAY).records()) == (frozenset(), {})


def test_a_recorded_target_has_no_terms_to_judge():
    target = recorded_target(pd.DataFrame({"mark": [1, 2], "outcome": ["left", None]}))
    assert find_incomplete_terms(target) == (frozenset(), [])


@pytest.mark.parametrize("share", [0.3, 1])
def test_missing_enrolments_withhold_every_label_whose_window_touches_the_term(share):
    records = thinned(RECORDS, term_of(RECORDS, "2017-2"), share)
    assert findings(records) == ({"2017-2"}, {"missing_enrolments": "2017-2"})
    examples = open_target(records, CONFIG, TODAY).examples("term_start")
    codes = records.terms["term_code"].to_numpy()[examples.terms]
    assert not (examples.labels[np.isin(codes, ["2016-2", "2017-1", "2017-2"])] >= 0).any()
    assert set(codes[examples.labels == WITHHELD]) <= {"2016-2", "2017-1", "2017-2"}


def test_the_first_term_of_a_season_is_judged_by_the_others():
    assert findings(thinned(RECORDS, term_of(RECORDS, "2015-1"), 0.6))[0] == {"2015-1"}


def test_a_long_gap_in_awards_does_not_become_the_usual():
    lost = ["2017-2", "2018-2", "2019-2"]
    withheld, alerts = findings(without_awards(RECORDS, *lost))
    assert withheld == set(lost)
    assert alerts["missing_awards"] == ", ".join(lost)


def test_one_complete_term_makes_a_real_change_the_usual():
    records = RECORDS
    for seed, code in enumerate(["2017-2", "2018-2", "2019-2"]):
        records = thinned(records, term_of(records, code), 0.3, seed)
    assert findings(records)[0] == {"2017-2", "2018-2", "2019-2"}
    assert findings(records, with_monitoring(CONFIG, complete_terms=("2017-2",))) == (frozenset(), {})


def test_missing_entrants_raise_an_alert_and_cost_no_label():
    first_terms = RECORDS.enrolments.groupby("student")["term"].transform("min")
    records = without_enrolments(RECORDS, (first_terms == term_of(RECORDS, "2019-1")).to_numpy())
    assert findings(records) == (frozenset(), {"missing_entrants": "2019-1"})


def test_records_that_begin_with_everybody_at_once_are_not_short_of_entrants():
    records = without_enrolments(
        RECORDS, (RECORDS.enrolments["term"] < term_of(RECORDS, "2018-1")).to_numpy()
    )
    assert findings(records) == (frozenset(), {})


def test_later_rows_change_nothing():
    records, day = without_awards(RECORDS, "2017-2", "2019-2"), date(2018, 12, 1)
    assert findings(records, as_of=day) == findings(records.cut(CONFIG, day), as_of=day)
    assert findings(records, as_of=day)[0] == {"2017-2"}


def test_a_college_with_no_awards_is_told():
    assert "no_awards" in findings(without_awards(RECORDS, *RECORDS.terms["term_code"]))[1]


def test_a_calendar_that_has_run_out_is_named_but_a_long_break_is_not():
    last = term_of(RECORDS, "2019-2")
    results_on = RECORDS.terms.at[last, "results_on"].date()
    records = RECORDS.cut(CONFIG, results_on)
    records = replace(records, terms=records.terms[: last + 1])
    assert findings(records, as_of=results_on + timedelta(110))[1] == {}
    assert findings(records, as_of=results_on + timedelta(200))[1] == {"calendar_ended": "2019-2"}


def test_midfield_j_loses_the_labels_that_touch_its_missing_awards(data_dir, database_url, connection):
    records, config = midfield_records(database_url, "j"), preset_config("midfield")
    target = open_target(records, config, date(2009, 12, 31))
    codes = records.terms["term_code"]
    assert set(codes[codes.between("20041", "20073")]) <= target.withheld
    assert min(target.withheld) == "20041"
    # A year on from 20031 is 20041.
    assert codes[target.examples("term_end").labelled().terms.max()] == "20023"
    assert check_feed(connection, target, accept=False) == []


def test_midfield_b_loses_no_labels_and_its_missing_entrants_are_named(data_dir, database_url, connection):
    records, config = midfield_records(database_url, "b"), preset_config("midfield")
    for day in (date(2016, 9, 15), date(2016, 12, 31)):
        assert findings(records, config, day) == (frozenset(), {"missing_entrants": "20111, 20113"})
        assert check_feed(connection, open_target(records, config, day), accept=False) == []
