from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest

from scorer.errors import ScorerError
from scorer.records.calendar import order_terms
from scorer.targets import open_target
from scorer.targets.by_term import BETWEEN_TERMS
from scorer.targets.examples import NOT_LOADED, OPEN, WITHHELD
from tests.histories import Enrolment, Outcome, Story, Term

AUTUMN = Term("202410", date(2023, 8, 28), date(2023, 12, 20))
SPRING = Term("202320", date(2024, 1, 15), date(2024, 5, 20))
SUMMER = Term("0030", date(2024, 6, 1), date(2024, 8, 10), required=False)
NEXT_AUTUMN = Term("2024-25", date(2024, 9, 2), date(2024, 12, 20))
TERMS = [AUTUMN, SPRING, SUMMER, NEXT_AUTUMN]


def cohorts_of(attendance, as_of, outcomes=(), terms=TERMS):
    enrolments = [Enrolment(student, term) for student, own in attendance.items() for term in own]
    story = Story(terms, enrolments, list(outcomes))
    return open_target(story.records(), story.config, as_of)


def first_term_labels(target):
    examples = target.examples("term_start")
    first = examples.take(examples.terms == 0)
    return dict(zip(first.student_ids, first.labels, strict=True))


def test_skipping_summer_is_no_dropout():
    attendance = {"stays": [AUTUMN, SPRING, NEXT_AUTUMN], "leaves": [AUTUMN, SPRING, SUMMER]}
    assert first_term_labels(cohorts_of(attendance, date(2024, 12, 20))) == {"stays": 1, "leaves": 0}


def test_a_summer_entrant_is_first_scored_in_the_next_required_term():
    attendance = {"old": [SPRING, NEXT_AUTUMN], "new": [SUMMER, NEXT_AUTUMN]}
    july, september = (cohorts_of(attendance, day) for day in (date(2024, 7, 1), date(2024, 9, 15)))
    assert (list(july.current["term_end"].student_ids), list(july.not_scored[BETWEEN_TERMS])) == (
        ["old"],
        ["new"],
    )
    assert list(september.current["term_start"].student_ids) == ["new", "old"]


def test_even_a_withdrawn_student_has_no_label_before_the_horizon():
    attendance = {"gone": [AUTUMN], "stays": [SPRING, NEXT_AUTUMN]}
    withdrawal = [Outcome("gone", AUTUMN, "withdrawn")]
    assert first_term_labels(cohorts_of(attendance, date(2024, 12, 19), withdrawal)) == {"gone": OPEN}
    assert first_term_labels(cohorts_of(attendance, date(2024, 12, 20), withdrawal)) == {"gone": 0}


def test_no_label_while_the_horizon_term_is_not_loaded():
    assert first_term_labels(cohorts_of({"a": [AUTUMN, SPRING]}, date(2025, 1, 1))) == {"a": NOT_LOADED}


def test_a_label_whose_window_touches_an_incomplete_term_is_withheld():
    target = cohorts_of({"a": [AUTUMN, SPRING, NEXT_AUTUMN]}, date(2025, 1, 1))
    assert first_term_labels(target) == {"a": 1}
    assert first_term_labels(replace(target, withheld={SPRING.code})) == {"a": WITHHELD}


@pytest.mark.parametrize("kind", ["withdrawn", "excluded", "award", "transfer"])
def test_only_tonight_honours_an_undated_outcome_early(kind):
    today = Story([], [], []).config.today()
    now = Term("now", today - timedelta(30), today + timedelta(60))
    arguments = {
        "attendance": {"a": [now], "b": [now]},
        "outcomes": [Outcome("a", now, kind)],
        "terms": [now],
    }
    tonight, replay = (cohorts_of(as_of=day, **arguments) for day in (None, today - timedelta(2)))
    assert list(tonight.current["term_start"].student_ids) == ["b"]
    assert "a" in set(replay.current["term_start"].student_ids)


def test_an_empty_latest_term_names_the_last_loaded_one_and_suggests_a_date():
    with pytest.raises(ScorerError, match=r"2024-25.*202320.*--as-of 2024-05-20"):
        _ = cohorts_of({"a": [AUTUMN, SPRING]}, date(2024, 10, 1)).current


def test_a_future_date_is_refused():
    with pytest.raises(ScorerError, match="future"):
        cohorts_of({"a": [AUTUMN]}, date.today() + timedelta(2))


def test_a_season_survives_a_start_that_drifts_into_another_month():
    rows = [(term.code, term.starts_on, term.results_on, term.required) for term in reversed(TERMS)]
    terms = order_terms(pd.DataFrame(rows, columns=["term_code", "starts_on", "results_on", "required"]))
    assert list(terms["term_code"]) == [term.code for term in TERMS]
    assert list(terms["season"]) == ["August", "January", "June", "August"]


def test_a_sample_keeps_students_whole():
    examples = cohorts_of({str(number): TERMS for number in range(100)}, None).examples("term_end")
    sample = examples.sample(100)
    assert len(sample) == 99
    assert set(sample.student_ids.value_counts()) == {3}
