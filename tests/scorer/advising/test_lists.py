"""Who is on the lists, and what they show."""

import re
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from scorer.advising import outreach, queries
from tests.invented import student

LISTED = set(range(1, 21))
OF_THE_RUN = ("current_scores", "outcome_probabilities", "branch_contributions", "reasons", "at_risk_list")
DOCS = Path(__file__).parents[3] / "docs"


def add_outcome(office, number, kind, term="now", known_in=None, before_run=False):
    office.query(
        "INSERT INTO scorer.outcomes (student_id, term_code, kind, known_on, loaded_at) "
        "VALUES (%s, %s, %s, current_date + %s::int, now() - %s)",
        [student(number), term, kind, known_in, timedelta(days=before_run)],
    )
    if before_run:
        office.publish()


def why_left(office):
    rows = office.query("SELECT student_id, left_because FROM student_risk.left_list")
    return {int(student_id): why for student_id, why in rows if why != "below_cut"}


def test_the_list_shows_what_an_adviser_needs(office):
    connection = office.connection("registrar")
    today = outreach.today(connection)
    for days in (3, 1, 2):
        outreach.log_contact(connection, student(1), today - timedelta(days=days), "phone", "")
    rows = queries.rows(connection, "SELECT * FROM student_risk.at_risk_list")
    assert [row["rank"] for row in rows] == sorted(LISTED)
    expected = {
        "student_id": "0000001",
        "name": "Student Nº0000001",
        "programme": "Programme 1",
        "adviser": office.staff.logins["odd"],
        "band": "Contact first",
        "risk_change": pytest.approx(0.9975 * 0.1),
        "status": "continuing",
        "listed_since": today - timedelta(days=9),
        "top_reasons": "passed 2 of 6 units; typical is 5 | no sign-in for 3 weeks",
        "last_contact": today - timedelta(days=1),
        "as_of": today,
        "run_id": 10,
        "simulated": False,
    }
    assert {column: rows[0][column] for column in expected} == expected
    assert (rows[11]["status"], rows[11]["band"], rows[11]["last_contact"]) == ("new", "Contact soon", None)


def test_the_weekly_change_needs_a_week_old_run(office):
    office.query("UPDATE scorer.runs SET as_of = as_of - 7 WHERE run_id < 10")
    office.query("DELETE FROM scorer.predictions WHERE student_id <= '0000002' AND last_run IS NOT NULL")
    office.query("UPDATE scorer.predictions SET first_run = 1 WHERE student_id = '0000001'")
    changes = office.query("SELECT risk_change FROM student_risk.at_risk_list WHERE rank <= 3")
    assert changes == [(0,), (None,), (pytest.approx(0.09875),)]
    office.query("UPDATE scorer.runs SET as_of = greatest(as_of, current_date - 6)")
    assert office.query("SELECT DISTINCT risk_change, status FROM student_risk.at_risk_list") == [
        (None, "new")
    ]


def test_a_departure_counts_once_loaded_even_if_the_night_fails(office):
    kinds = {1: "withdrawn", 2: "award", 3: "excluded", 4: "transfer", 150: "withdrawn", 151: "excluded"}
    office.query("DELETE FROM scorer.advisers WHERE student_id IN ('0000150', '0000152')")
    office.query("INSERT INTO scorer.unscored VALUES ('0000151', 'Summer'), ('0000153', 'Summer')")
    for number, kind in kinds.items():
        add_outcome(office, number, kind)
    office.query("""
        INSERT INTO scorer.runs (as_of, replay, status, finished_at, error, config, code_version,
            time_zone, further_study)
        VALUES (current_date, false, 'failed', now(), 'No enrolments', '{}', '0', 'UTC', false)
    """)
    for view in OF_THE_RUN:
        assert 5 in office.ids(view) and office.ids(view).isdisjoint(kinds), view
    assert (office.ids("without_adviser"), office.ids("unscored")) == ({152}, {153})
    assert why_left(office) == {number: kinds[number] for number in (1, 2, 3, 4)}
    assert office.ids("left_list") == {1, 2, 3, 4, *range(21, 41)}
    assert "did not go through" in office.cli().ok("list")
    assert "On no list. Withdrew." in office.cli().ok("explain", student(1))


def test_which_outcomes_are_departures(office):
    office.query("INSERT INTO scorer.enrolments VALUES ('0000002', 'summer'), ('0000003', 'next')")
    add_outcome(office, 1, "withdrawn", "past")
    add_outcome(office, 2, "withdrawn")
    add_outcome(office, 3, "withdrawn")
    add_outcome(office, 4, "award", known_in=5)
    add_outcome(office, 5, "award", "next")
    add_outcome(office, 6, "withdrawn", "next", known_in=40)
    add_outcome(office, 7, "award", "past")
    add_outcome(office, 8, "transfer", before_run=True)
    add_outcome(office, 8, "excluded", before_run=True)
    departures = (
        "SELECT student_id::int, kind, after_run FROM scorer.published_departures ORDER BY 1, precedence"
    )
    assert office.query(departures) == [
        (3, "withdrawn", True),
        (6, "withdrawn", True),
        (7, "award", True),
        (8, "excluded", False),
        (8, "transfer", False),
    ]
    assert office.ids("at_risk_list") == LISTED - {3, 6, 7, 8}
    office.query("UPDATE scorer.runs SET further_study = true")
    assert office.ids("at_risk_list") == LISTED - {3, 6, 8}


def test_an_exclusion_in_an_earlier_term_holds_for_the_first_term_back(office):
    office.query("INSERT INTO scorer.terms VALUES ('long ago', '2001-01-01', '2001-05-01', true)")
    add_outcome(office, 1, "excluded", "past")
    add_outcome(office, 2, "excluded", "long ago")
    assert office.ids("at_risk_list") == LISTED - {1}


def test_a_replays_list_does_not_know_its_future(office):
    office.query("UPDATE scorer.runs SET replay = true, as_of = as_of - 30")
    add_outcome(office, 1, "award", before_run=True)
    add_outcome(office, 2, "withdrawn", known_in=-5, before_run=True)
    add_outcome(office, 3, "withdrawn", "summer", before_run=True)
    add_outcome(office, 4, "withdrawn", before_run=True)
    add_outcome(office, 5, "award")
    add_outcome(office, 6, "withdrawn", known_in=-35, before_run=True)
    assert office.ids("at_risk_list") == LISTED - {5, 6}
    assert why_left(office)[6] == "withdrawn"


def test_a_recorded_outcome_takes_a_student_off(office):
    office.query("UPDATE scorer.runs SET term_code = NULL")
    office.query(
        "UPDATE scorer.students SET outcome = 'Graduate', loaded_at = now() WHERE student_id = '0000002'"
    )
    assert office.ids("at_risk_list") == LISTED - {2}
    assert 2 not in office.ids("current_scores")
    assert why_left(office) == {2: "outcome_recorded"}


def test_overrides_change_the_list_until_they_end(office):
    connection = office.connection("odd")
    soon = outreach.today(connection) + timedelta(days=7)
    scores = office.query("SELECT * FROM student_risk.current_scores ORDER BY 1")
    for number, kind in [(1, "snooze"), (3, "snooze"), (5, "add"), (21, "add"), (99, "add"), (101, "add")]:
        outreach.override(connection, student(number), kind, "Asked", soon)
    assert office.query("SELECT * FROM student_risk.current_scores ORDER BY 1") == scores
    add_outcome(office, 101, "excluded")
    rows = office.query("SELECT student_id::int, rank, status FROM student_risk.at_risk_list")
    assert len(rows) == 20 and rows[-2:] == [(21, None, "added"), (99, None, "added")]
    assert why_left(office) == {1: "snoozed", 3: "snoozed"}
    assert 21 not in office.ids("left_list")

    outreach.override(connection, student(1), "end", "Back from leave", None)
    office.query(
        "UPDATE scorer.overrides SET expires_on = current_date WHERE student_id IN ('0000003', '0000099')"
    )
    assert office.ids("at_risk_list") == LISTED | {21}


@pytest.mark.parametrize(
    "values",
    ["'snooze', ' ', current_date + 1", "'snooze', 'Why', NULL", "'add', 'Why', current_date + 400"],
)
def test_an_override_needs_a_reason_and_an_expiry(office, values):
    insert = (
        "INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on) VALUES ('0000001', {})"
    )
    with pytest.raises(psycopg.errors.CheckViolation):
        office.query(insert.format(values), who="odd")


def test_the_docs_queries_run_and_find_rows(published_college, open_office):
    office = open_office(published_college.url)
    [(top,)] = office.query("SELECT student_id FROM student_risk.at_risk_list WHERE rank = 1")
    text = (DOCS / "views.md").read_text()
    examples = re.findall(r"```sql\n(.*?)```", text, re.DOTALL)
    assert len(examples) >= 6
    for example in examples:
        assert office.connection("registrar").execute(example.replace("0012345", top)).rowcount > 0, example
    for (view,) in office.query("SELECT viewname FROM pg_views WHERE schemaname = 'student_risk'"):
        assert f"`{view}`" in text
