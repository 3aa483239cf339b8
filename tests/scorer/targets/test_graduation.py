from datetime import date, timedelta

import pytest

from scorer.config.target import GraduationSettings
from scorer.targets import open_target
from scorer.targets.examples import WHY_UNLABELLED
from tests.histories import Enrolment, Outcome, Story, Term


def term(code, year, month, required=True):
    return Term(code, date(year, month, 1), date(year, month, 1) + timedelta(80), required)


TERMS = [
    term(f"{year}{name}", year, month, name != "u")
    for year in range(2001, 2005)
    for name, month in (("a", 1), ("u", 5), ("b", 9))
]
BY_CODE = {each.code: each for each in TERMS}


def opened(enrolled, outcomes, day):
    enrolments = [
        Enrolment(student, BY_CODE[code]) for student, codes in enrolled.items() for code in codes.split()
    ]
    story = Story(
        TERMS, enrolments, [Outcome(student, BY_CODE[code], kind) for student, code, kind in outcomes]
    )
    config = story.config.model_copy(update={"target": GraduationSettings(kind="graduation", within=3)})
    return open_target(story.records(), config, day)


def labels(target):
    examples = target.examples("term_start")
    names = dict(enumerate(target.config.target.outcome_names)) | WHY_UNLABELLED
    return dict(zip(examples.student_ids, map(names.get, examples.labels), strict=True))


ENROLLED = {
    "early": "2002a",
    "in time": "2002a 2002b 2003a",
    "late": "2002a 2002b 2003a 2003b",
    "left": "2002a",
    "moved": "2002a",
    "summer start": "2002u 2002b 2003b",
}
OUTCOMES = [
    ("early", "2002a", "award"),
    ("in time", "2003a", "award"),
    ("late", "2003b", "award"),
    ("moved", "2002a", "transfer"),
    ("summer start", "2003b", "award"),
]
OTHERS = {
    f"other {code} {n}": code for code in ("2001b", "2002b", "2003a", "2003b", "2004a") for n in range(4)
}


def test_an_award_counts_within_the_terms_that_follow_first_enrolling():
    found = labels(opened(ENROLLED | OTHERS, OUTCOMES, date(2004, 2, 1)))
    assert {student: found[student] for student in ENROLLED} == {
        "early": "graduated",
        "in time": "graduated",
        "late": "not_graduated",
        "left": "not_graduated",
        "moved": "transferred",
        "summer start": "graduated",
    }


def test_a_whole_intake_waits_for_its_last_results():
    found = labels(opened(ENROLLED | OTHERS, OUTCOMES, date(2003, 3, 1)))
    assert found["early"] == found["left"] == "outcome not yet known"


def test_an_intake_waits_for_awards_that_usually_have_come_and_for_its_last_term_to_be_loaded():
    enrolled = {f"{year} {n}": f"{year}a {year}b {year + 1}a" for year in (2002, 2003) for n in range(4)}
    awards = [(student, codes[-5:], "award") for student, codes in enrolled.items() if student[-1] != "0"]
    day = date(2004, 4, 1)
    assert labels(opened(enrolled | OTHERS, awards, day))["2003 0"] == "not_graduated"
    assert labels(opened(enrolled | OTHERS, awards[:3], day))["2003 0"] == "outcome not yet known"
    assert labels(opened(ENROLLED | {"last": "2003b"}, OUTCOMES, date(2005, 12, 1)))["last"].endswith(
        "not loaded"
    )


def test_a_student_past_the_limit_is_not_scored_and_staff_are_told_why():
    target = opened(ENROLLED | OTHERS, OUTCOMES, date(2003, 9, 10))
    current = set(target.current["term_start"].student_ids)
    assert "summer start" in current
    assert "late" not in current
    assert [list(ids) for reason, ids in target.not_scored.items() if "longer than" in reason] == [["late"]]


@pytest.mark.parametrize(
    ("first_term", "label"), [(0, "not_graduated"), (9, "first enrolled before the records begin")]
)
def test_where_the_records_begin_among_earlier_intakes_nobody_is_taken_for_an_entrant(first_term, label):
    crowd = {f"crowd {number}": "2001b" for number in range(first_term)}
    assert labels(opened(ENROLLED | OTHERS | crowd, OUTCOMES, date(2004, 2, 1)))["other 2001b 0"] == label
