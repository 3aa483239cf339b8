"""The view that says who has left, held to the rule in Python."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer.store.connection import connect
from scorer.targets.departures import Departures
from tests.histories import days, stories
from tests.runs import add_run


@pytest.fixture(scope="module")
def connection(new_database):
    with connect(new_database()) as connection:
        yield connection


def store(connection, story):
    cursor = connection.cursor()
    students = {row.student for row in (*story.enrolments, *story.outcomes)}
    terms = [(term.code, term.starts_on, term.results_on, term.required) for term in story.terms]
    cursor.executemany("INSERT INTO scorer.terms VALUES (%s, %s, %s, %s)", terms)
    cursor.executemany("INSERT INTO scorer.students (student_id) VALUES (%s)", [[id_] for id_ in students])
    cursor.executemany(
        "INSERT INTO scorer.enrolments (student_id, term_code) VALUES (%s, %s)",
        [(row.student, row.term.code) for row in story.enrolments],
    )
    cursor.executemany(
        "INSERT INTO scorer.outcomes (student_id, term_code, kind, known_on) VALUES (%s, %s, %s, %s)",
        [(row.student, row.term.code, row.kind, row.dated) for row in story.outcomes],
    )


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(story=stories(), day=days, replay=st.booleans())
def test_sql_and_python_agree_on_who_has_left(connection, story, day, replay):
    # Tonight is the database's today, so the story is moved up to it.
    if not replay:
        [(today,)] = connection.execute("SELECT (now() AT TIME ZONE 'UTC')::date")
        story, day = story.moved(today - day), today
    records = story.records().cut(story.config, day, tonight=not replay)
    students = np.arange(len(records.students))
    gone = Departures(records, story.further_study).gone_now(students, np.datetime64(day, "s"))

    with connection.transaction(force_rollback=True):
        store(connection, story)
        add_run(connection, replay=replay)
        connection.execute(
            "UPDATE scorer.runs SET as_of = %s, further_study = %s, term_code = %s, read_at = now()",
            [day, story.further_study, story.terms[0].code],
        )
        found = {
            student for (student,) in connection.execute("SELECT student_id FROM scorer.leaving_outcomes")
        }
    assert found == set(records.students["student_id"][gone])
