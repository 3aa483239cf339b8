"""The guard that stops a night, on a college with a calendar."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from scorer.demo.college import simulate_college
from scorer.errors import ScorerError
from scorer.monitoring.feed import check_feed
from scorer.store.connection import connect
from scorer.targets import open_target
from tests.monitored import term_of, thinned, with_monitoring, with_tonights, without_enrolments

TODAY = date(2020, 11, 15)
COLLEGE = simulate_college(600, today=TODAY)
RECORDS, CONFIG = COLLEGE.records(), COLLEGE.config
TONIGHT = term_of(RECORDS, "2020-1")


@pytest.fixture(scope="module")
def shared_url(new_database):
    return new_database()


@pytest.fixture
def check(shared_url):
    def check(records, accept=False, config=CONFIG, as_of=TODAY):
        alerts = check_feed(connection, open_target(records, config, as_of), accept)
        return [(alert.kind, alert.subject) for alert in alerts]

    with connect(shared_url) as connection, connection.transaction(force_rollback=True):
        yield check


def emptied(name, as_of=TODAY, share=0.9):
    def blank(values):
        return np.where(np.arange(len(values)) < share * len(values), np.nan, values)

    return with_tonights(open_target(RECORDS, CONFIG, as_of), name, blank).records


def test_every_night_of_a_sound_college_passes(check):
    terms = RECORDS.terms[:TONIGHT]
    for day in [*terms["starts_on"][terms["required"]], *terms["results_on"][terms["required"]]]:
        assert check(RECORDS, as_of=day.date()) == []


def test_a_collapse_stays_accepted_until_it_deepens(check):
    fallen = thinned(RECORDS, TONIGHT, 0.4)
    with pytest.raises(
        ScorerError, match=r"collapsed: term 2020-1 has \d+ enrolments, against \d+ in 2019-1"
    ):
        check(fallen)
    assert check(fallen, accept=True) == [("population", "2020-1")]
    assert check(fallen) == []
    with pytest.raises(ScorerError, match="last accepted"):
        check(thinned(RECORDS, TONIGHT, 0.75))


def test_accepting_a_sound_night_excuses_no_later_one(check):
    assert check(RECORDS, accept=True) == []
    with pytest.raises(ScorerError, match="collapsed"):
        check(thinned(RECORDS, TONIGHT, 0.4))


def test_an_accepted_fall_is_expected_in_the_next_term_too(check):
    enrolments = RECORDS.enrolments
    gone = (enrolments["student"] % 5 < 2) & (enrolments["term"] >= term_of(RECORDS, "2019-1"))
    smaller = without_enrolments(RECORDS, gone.to_numpy())
    autumn, spring = (
        RECORDS.terms.at[term_of(RECORDS, code), "starts_on"].date() for code in ("2019-1", "2019-2")
    )
    with pytest.raises(ScorerError, match="collapsed"):
        check(smaller, as_of=spring)
    check(smaller, accept=True, as_of=autumn)
    assert check(smaller, as_of=spring) == []
    assert check(smaller) == []


def test_a_term_that_the_config_calls_complete_passes(check):
    assert (
        check(thinned(RECORDS, TONIGHT, 0.4), config=with_monitoring(CONFIG, complete_terms=("2020-1",)))
        == []
    )


def test_growth_does_not_hide_missing_rows(check):
    # Only 2020's entrants and two thirds of the others, so the count alone looks healthy enough.
    first_terms = RECORDS.enrolments.groupby("student")["term"].transform("min")
    lost = (RECORDS.enrolments["term"] == TONIGHT) & (first_terms < TONIGHT) & (first_terms.index % 3 == 0)
    with pytest.raises(ScorerError, match="returning students"):
        check(without_enrolments(RECORDS, lost.to_numpy()))


def test_awards_that_are_loaded_late_are_no_collapse(check):
    assert check(replace(RECORDS, outcomes=RECORDS.outcomes[RECORDS.outcomes["term"] < TONIGHT - 2])) == []


def test_a_file_that_withdraws_half_the_students_is_a_collapse(check):
    students = RECORDS.enrolments.loc[RECORDS.enrolments["term"] == TONIGHT, "student"][::2]
    added = pd.DataFrame(
        {"student": students, "term": TONIGHT, "kind": "withdrawn", "known_on": pd.Timestamp(TODAY)}
    )
    outcomes = pd.concat([RECORDS.outcomes, added]).sort_values(["student", "term"], ignore_index=True)
    with pytest.raises(ScorerError, match="students with no outcome"):
        check(replace(RECORDS, outcomes=outcomes))


def test_an_emptied_column_stays_accepted_until_it_has_come_back(check):
    with pytest.raises(ScorerError, match="'days_late' is empty for 90% of current students, against 0%"):
        check(emptied("days_late"))
    assert check(emptied("days_late"), accept=True) == [("empty_column", "days_late")]
    assert check(emptied("days_late")) == [("empty_column", "days_late")]
    with pytest.raises(ScorerError, match="'work_hours'"):
        check(emptied("work_hours"))
    assert check(RECORDS) == []
    with pytest.raises(ScorerError, match="'days_late'"):
        check(emptied("days_late"))


def test_grades_that_are_due_and_not_loaded_stop_the_night(check):
    due = RECORDS.terms.at[TONIGHT, "results_on"].date()
    with pytest.raises(ScorerError, match=f"'grade_average'.* of term 2020-1 were due on {due}"):
        check(RECORDS, as_of=due)


def test_a_column_that_is_partly_empty_unneeded_or_was_always_empty_passes(check):
    assert check(emptied("days_late", share=0.3)) == []
    assert check(emptied("age_at_entry", share=1)) == []
    values = RECORDS.enrolment_values
    sparse = values.assign(days_late=values["days_late"].where(values.index % 10 == 0))
    assert check(replace(RECORDS, enrolment_values=sparse)) == []
