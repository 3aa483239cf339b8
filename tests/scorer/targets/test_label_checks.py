"""Labels are withheld for terms with missing records, and only for those."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from scorer.demo.college import simulate_college
from scorer.targets import open_target
from scorer.targets.examples import WITHHELD
from tests.colleges import midfield, simulate
from tests.monitored import (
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
    target = open_target(records, config, as_of)
    return target.withheld, {finding.kind: finding.subject for finding in target.findings}


def levels(college, config=None):
    target = open_target(college.records, config or college.config, college.days()[-1])
    return {finding.kind: finding.level for finding in target.findings}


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
    assert (target.withheld, target.findings) == (frozenset(), ())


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
    withheld, alerts = findings(
        without_awards(RECORDS, "2017-2", "2018-2", "2019-2"), as_of=date(2021, 1, 20)
    )
    assert sorted(withheld) == ["2017-2", "2017-S", "2018-2", "2018-S", "2019-2", "2019-S"]
    assert alerts["missing_awards"] == ", ".join(sorted(withheld))


@pytest.mark.parametrize(
    "shape",
    [
        {"summers": 2, "booked": 2},
        {"summers": 0, "booked": 1},
        {"opened": True, "years": 5, "length": 4},
        {"pandemic": 2},
    ],
)
def test_awards_in_odd_terms_a_new_college_and_a_bad_year_cost_no_label(shape):
    college = simulate(**shape)
    # Until its first awards are booked, a college cannot show how late it books them.
    days = college.days()[4:]
    assert not [day for day in days if open_target(college.records, college.config, day).withheld]


@pytest.mark.parametrize("opened", [False, True])
def test_awards_that_begin_late_withhold_all_that_came_before(opened):
    college = simulate(opened=opened)
    college = replace(college, outcomes=college.outcomes[college.outcomes["term_code"] >= "2018"])
    target = open_target(college.records, college.config, college.days()[-1])
    codes = target.records.terms["term_code"].to_numpy()[target.examples("term_end").labelled().terms]
    assert "2018" < min(codes) < "2019"


def test_labels_that_are_years_out_of_date_stop_the_night():
    college = simulate()
    for last, level in (("2018", "act"), ("2016", "stop")):
        awards = college.outcomes[college.outcomes["term_code"] < last]
        assert levels(replace(college, outcomes=awards)) == {"missing_awards": level}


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
    records, day = without_awards(RECORDS, "2017-2", "2019-2"), date(2019, 3, 1)
    assert findings(records, as_of=day) == findings(records.cut(CONFIG, day), as_of=day)
    assert findings(records, as_of=day)[0] == {"2017-2", "2017-S"}


@pytest.mark.parametrize(("years", "level"), [(2, "note"), (4, "stop"), (8, "stop")])
def test_no_awards_stop_a_college_whose_students_have_finished_unless_the_config_says_so(years, level):
    college = simulate(terms=1, summers=0, opened=True, years=years, length=4 if years == 2 else 3)
    college = replace(college, outcomes=college.outcomes[:0])
    assert levels(college) == {"no_awards": level}
    told = college.config.model_copy(
        update={"target": college.config.target.model_copy(update={"awards": False})}
    )
    assert levels(college, told) == {}
    assert (
        "whether by finishing or by leaving" in open_target(college.records, told, college.days()[-1]).meaning
    )
    assert told.target.question != college.config.target.question


def test_a_calendar_that_has_run_out_is_named_but_a_long_break_is_not():
    last = term_of(RECORDS, "2019-2")
    results_on = RECORDS.terms.at[last, "results_on"].date()
    records = RECORDS.cut(CONFIG, results_on)
    records = replace(records, terms=records.terms[: last + 1])
    assert findings(records, as_of=results_on + timedelta(110))[1] == {}
    assert findings(records, as_of=results_on + timedelta(200))[1] == {"calendar_ended": "2019-2"}


@pytest.mark.parametrize("day", [date(2009, 12, 31), date(2020, 12, 31)])
def test_midfield_j_loses_the_labels_that_touch_its_missing_awards(data_dir, day):
    """Some of those awards were booked ten years late, which mends no label."""
    college = midfield("j", one_in=3)
    target = open_target(college.records, college.config, day)
    codes = target.records.terms["term_code"]
    assert set(codes[codes.between("20041", "20073")]) <= target.withheld
    assert min(target.withheld) == "20041"
    # A year on from 20031 is 20041.
    labelled = target.examples("term_end").labelled()
    rates = pd.Series(labelled.labels == 0).groupby(codes.to_numpy()[labelled.terms]).mean()
    assert rates[:"20076"].index.max() == "20023"
    # From 2008 on, awards are booked a term late, and so within the labels' window.
    assert rates["20081"] == pytest.approx(rates["20021"], abs=0.03)


def test_midfield_b_loses_no_labels_and_its_missing_entrants_are_a_note(data_dir):
    college = midfield("b", one_in=3)
    target = open_target(college.records, college.config, date(2016, 12, 31))
    assert not target.withheld
    assert [(each.kind, each.subject[:5], each.level) for each in target.findings] == [
        ("missing_entrants", "20111", "note")
    ]
