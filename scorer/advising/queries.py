"""Reads the published run and one student from the readers' views, so that each login gets only its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from psycopg import sql
from psycopg.rows import dict_row

from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

Row = dict[str, Any]
Statement = str | sql.SQL | sql.Composed


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """Queries inside it see one and the same run, even if another is published meanwhile."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        # Compiling a query, or weighing merge joins for it, takes longer than it could save.
        connection.execute("SET LOCAL jit = off; SET LOCAL enable_mergejoin = off")
        yield


def rows(connection: Connection, statement: Statement, *parameters: Any) -> list[Row]:
    """Every row that the statement gives."""
    text = statement.encode() if isinstance(statement, str) else statement
    return connection.cursor(row_factory=dict_row).execute(text, parameters or None).fetchall()


def first(connection: Connection, statement: Statement, *parameters: Any) -> Row | None:
    """The first row that the statement gives, if any."""
    return next(iter(rows(connection, statement, *parameters)), None)


def published_run(connection: Connection) -> Row | None:
    """Its row of `runs`, with any `warning` about its list."""
    return first(connection, query("caseloads.published_run"))


def band_names(connection: Connection) -> list[str]:
    """From the highest risks down."""
    return [band for (band,) in connection.execute("SELECT band FROM student_risk.bands ORDER BY position")]


@dataclass(frozen=True)
class Student:
    """All that staff are shown about one student. Each field holds rows of a readers' view."""

    overview: Row
    score: Row | None
    facts: list[Row]
    terms: list[Row]
    probabilities: list[Row]
    contributions: list[Row]
    reasons: list[Row]
    history: list[Row]
    # The scores for targets other than the main one.
    other_risks: list[Row]
    courses: list[Row]
    weeks: list[Row]
    missed_work: list[Row]
    # Newest first. A contact that is struck out has its row of `struck_contacts` as `strike`.
    contacts: list[Row]
    overrides: list[Row]


def no_such_student(student_id: str) -> ScorerError:
    """The error for an id that matches nobody whom the login may see."""
    return ScorerError(f"There is no student with the id {student_id!r}. Leading zeros and case count.")


def read_student(connection: Connection, student_id: str) -> Student | None:
    """None alike for a student who does not exist and for one whom the login may not see."""

    def read(view: str, order: str = "student_id") -> list[Row]:
        select = sql.SQL("SELECT * FROM student_risk.{} WHERE student_id = %s ORDER BY {}")
        return rows(connection, select.format(sql.Identifier(view), sql.SQL(order)), student_id)

    if not (found := read("student_overview")):
        return None
    score = next(iter(read("current_scores")), None)
    contacts = read("outreach", "contacted_on DESC, contact_id DESC")
    struck = read("struck_contacts") if any(contact["struck"] for contact in contacts) else []
    strikes = {strike["contact_id"]: strike for strike in struck}
    courses = read("student_courses", "term_code, course NULLS LAST")
    return Student(
        overview=found[0],
        score=score,
        facts=[fact for fact in read("student_facts", "position") if fact["value"]],
        terms=read("student_terms", "starts_on DESC"),
        probabilities=read("outcome_probabilities", "probability DESC") if score else [],
        contributions=read("branch_contributions", "contribution DESC") if score else [],
        reasons=read("reasons", "position") if score else [],
        history=read("score_history", "first_run"),
        other_risks=[row for row in read("target_scores", "target") if row["target"] != "main"],
        courses=courses,
        weeks=read("student_weeks", "week_starts_on") if courses else [],
        missed_work=read("missed_work", "due_on DESC, assignment") if courses else [],
        contacts=[contact | {"strike": strikes.get(contact["contact_id"])} for contact in contacts],
        overrides=read("overrides", "override_id DESC"),
    )
