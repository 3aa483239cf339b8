"""The queries of docs/lms.md, run as they are printed on tables with the vendors' column types."""

import re
import tomllib
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from scorer.records.loading.sources import load_sources
from scorer.store.connection import connect

PAGE = (Path(__file__).parents[4] / "docs" / "lms.md").read_text(encoding="utf-8")
MOODLE, CANVAS = (
    tomllib.loads(text)["sources"] for text in re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
)
# Its midnight is at 18:30 UTC.
ZONE = "Asia/Kolkata"
TODAY = date.today()

INTEGER = "BIGINT(10) NOT NULL DEFAULT 0"
MOODLE_TABLES = {
    "user": "idnumber VARCHAR(255) NOT NULL DEFAULT ''",
    "course": f"idnumber VARCHAR(100) NOT NULL DEFAULT '', enddate {INTEGER}",
    "logstore_standard_log": """userid BIGINT(10) NOT NULL, courseid BIGINT(10),
        component VARCHAR(100) NOT NULL, action VARCHAR(100) NOT NULL, edulevel TINYINT(1) NOT NULL,
        timecreated BIGINT(10) NOT NULL, origin VARCHAR(10), realuserid BIGINT(10)""",
    "enrol": f"courseid {INTEGER}",
    "user_enrolments": f"enrolid {INTEGER}, userid {INTEGER}",
    "groups_members": f"groupid {INTEGER}, userid {INTEGER}",
    "modules": "name VARCHAR(20) NOT NULL",
    "course_modules": f"""module {INTEGER}, instance {INTEGER}, visible TINYINT(1) NOT NULL,
        deletioninprogress TINYINT(1) NOT NULL, availability LONGTEXT""",
    "assign": f"course {INTEGER}, duedate {INTEGER}, nosubmissions TINYINT(2) NOT NULL",
    "assign_submission": f"""assignment {INTEGER}, userid {INTEGER}, groupid {INTEGER}, status VARCHAR(10),
        timemodified {INTEGER}""",
    "assign_user_flags": f"assignment {INTEGER}, userid {INTEGER}, extensionduedate {INTEGER}",
    "assign_overrides": f"""assignid {INTEGER}, groupid BIGINT(10), userid BIGINT(10), sortorder BIGINT(10),
        duedate BIGINT(10)""",
    "quiz": f"course {INTEGER}, timeclose {INTEGER}",
    "quiz_overrides": f"quiz {INTEGER}, groupid BIGINT(10), userid BIGINT(10), timeclose BIGINT(10)",
    "quiz_attempts": f"""quiz {INTEGER}, userid {INTEGER}, preview SMALLINT(3) NOT NULL,
        state VARCHAR(16) NOT NULL, timefinish {INTEGER}""",
    "grade_items": """courseid BIGINT(10), itemmodule VARCHAR(30), iteminstance BIGINT(10),
        itemnumber BIGINT(10), gradetype SMALLINT(4) NOT NULL, grademax DECIMAL(10, 5) NOT NULL""",
    "grade_grades": f"""itemid {INTEGER}, userid {INTEGER}, finalgrade DECIMAL(10, 5), excluded {INTEGER},
        timemodified BIGINT(10)""",
}
CANVAS_TABLES = """
    CREATE SCHEMA canvas; CREATE SCHEMA canvas_logs;
    CREATE TYPE canvas.state AS ENUM ('active', 'deleted', 'published', 'unpublished', 'missing');
    CREATE TYPE canvas.way AS ENUM ('online_upload', 'on_paper');
    CREATE TABLE canvas.enrollment_terms (id bigint, sis_source_id varchar(255), end_at timestamp);
    CREATE TABLE canvas.courses (id bigint, enrollment_term_id bigint, course_code varchar(255));
    CREATE TABLE canvas.pseudonyms (
        id bigint, user_id bigint, sis_user_id varchar(255), workflow_state canvas.state
    );
    CREATE TABLE canvas.assignments (
        id bigint, workflow_state canvas.state, submission_types canvas.way[], points_possible float8,
        due_at timestamp
    );
    CREATE TABLE canvas.submissions (
        assignment_id bigint, user_id bigint, course_id bigint, workflow_state canvas.state,
        cached_due_date timestamp, submitted_at timestamp, graded_at timestamp, score float8, excused boolean,
        late_policy_status canvas.state
    );
    CREATE TABLE canvas_logs.web_logs (
        timestamp timestamp, user_id bigint, real_user_id bigint, course_id bigint, quiz_id bigint,
        discussion_id bigint, assignment_id bigint
    )
"""


def utc(days_ago, clock="12:00"):
    """A time of the college's day, in UTC and with no zone."""
    local = datetime.combine(TODAY - timedelta(days_ago), time.fromisoformat(clock), ZoneInfo(ZONE))
    return local.astimezone(UTC).replace(tzinfo=None)


def unix(days_ago, clock="12:00"):
    return int(utc(days_ago, clock).replace(tzinfo=UTC).timestamp())


@pytest.fixture
def site(blank_loader):
    """With a term in progress, whose code is NOW."""
    starts, results = TODAY - timedelta(50), TODAY + timedelta(50)
    blank_loader.load("terms", f"term_code,starts_on,results_on,required\nNOW,{starts},{results},yes")
    blank_loader.load("students")
    blank_loader.configure(worker={"time_zone": ZONE})
    return blank_loader


def refresh(site, sources):
    """The stored activity and coursework, with each date as days ago."""
    site.configure(sources=sources)
    load_sources(site.connection, site.config)
    activity = site.connection.execute(
        "SELECT student_id, course, kind, %s - unnest(days), unnest(amounts) FROM scorer.activity", [TODAY]
    )
    coursework = site.connection.execute(
        """SELECT assignment, student_id, %(today)s - due_on, %(today)s - submitted_on, %(today)s - graded_on,
                  score / out_of, excused
           FROM scorer.coursework WHERE term_code = 'NOW' AND course = 'MATH 110'""",
        {"today": TODAY},
    )
    return set(activity), set(coursework)


def test_moodle(site, mariadb, monkeypatch):
    monkeypatch.setenv("MOODLE_URL", mariadb.url)
    restricted = '{"op":"&","c":[{"type":"group","id":1}],"showc":[true]}'
    rows = {
        "user": [("0012345",), ("12345",), ("teacher",), ("",)],
        "course": [("", 0), ("NOW.MATH 110", 0)],
        "logstore_standard_log": [
            (1, 2, "mod_forum", "viewed", 2, unix(5, "23:59"), "web", None),
            (1, 2, "mod_forum", "viewed", 2, unix(4, "00:01"), "web", None),
            (1, 2, "mod_forum", "created", 2, unix(4, "00:02"), "ws", None),
            (2, 0, "core", "loggedin", 0, unix(10), "web", None),
            (2, 0, "core", "failed", 0, unix(3), "web", None),
            (2, 2, "mod_quiz", "submitted", 2, unix(3), "cli", None),
            (2, 2, "core", "viewed", 2, unix(3), "web", 3),
            (2, 2, "core", "viewed", 2, unix(40), "web", None),
            (2, 1, "core", "viewed", 2, unix(3), "web", None),
            (3, 2, "core", "viewed", 2, unix(3), "web", None),
            (4, 2, "core", "viewed", 2, unix(3), "web", None),
        ],
        "enrol": [(2,), (2,)],
        "user_enrolments": [(1, 1), (2, 1), (1, 2), (1, 3)],
        "groups_members": [(1, 2)],
        "modules": [("assign",), ("quiz",)],
        # An essay, group work, a hidden assignment, offline work, a restricted one and one not yet due.
        "assign": [*[(2, unix(20, "00:10"), 0)] * 3, (2, unix(9), 1), (2, unix(9), 0), (2, unix(-9), 0)],
        "course_modules": [
            *((1, each, each != 3, 0, restricted if each == 5 else None) for each in range(1, 7)),
            (2, 1, 1, 0, None),
        ],
        "assign_submission": [
            (1, 1, 0, "submitted", unix(21)),
            (1, 1, 0, "submitted", unix(15)),
            (1, 2, 0, "draft", unix(21)),
            (2, 0, 1, "submitted", unix(17)),
        ],
        "assign_user_flags": [(1, 1, 0), (1, 2, unix(-5))],
        "assign_overrides": [(2, 1, None, 2, unix(10)), (2, 1, None, 1, unix(16))],
        "quiz": [(2, unix(8))],
        "quiz_overrides": [(1, None, 2, unix(6))],
        "quiz_attempts": [(1, 1, 0, "finished", unix(9)), (1, 2, 0, "inprogress", 0)],
        "grade_items": [(2, "assign", 1, 0, 1, 20), (2, "assign", 2, 0, 2, 3), (2, "quiz", 1, 0, 1, 12.5)],
        "grade_grades": [
            (1, 1, 15, 0, unix(12)),
            (2, 2, 2, 0, unix(12)),
            (3, 1, 3.125, 0, unix(9)),
            (3, 2, None, unix(2), unix(2)),
        ],
    }
    for table, columns in MOODLE_TABLES.items():
        mariadb.run(f"CREATE TABLE mdl_{table} (id BIGINT(10) AUTO_INCREMENT PRIMARY KEY, {columns})")
        mariadb.run(f"INSERT INTO mdl_{table} VALUES (NULL{', %s' * len(rows[table][0])})", rows[table])

    stored = refresh(site, MOODLE)
    assert stored[0] == {
        ("0012345", "MATH 110", "forum", 5, 1),
        ("0012345", "MATH 110", "forum", 4, 2),
        ("12345", "", "login", 10, 1),
    }
    assert stored[1] == {
        ("assign 1", "0012345", 20, 21, 12, 0.75, False),
        ("assign 1", "12345", -5, None, None, None, False),
        ("assign 2", "0012345", 20, None, None, None, False),
        ("assign 2", "12345", 16, 17, None, None, False),
        *((f"assign {each}", who, *[None] * 4, False) for each in (4, 5) for who in ("0012345", "12345")),
        ("quiz 1", "0012345", 8, 9, 9, 0.25, False),
        ("quiz 1", "12345", 6, None, None, None, True),
    }

    # Moodle trims its log, and removes a student who has withdrawn.
    mariadb.run(
        "DELETE FROM mdl_logstore_standard_log WHERE userid > 1;"
        "DELETE FROM mdl_user_enrolments WHERE userid = 2"
    )
    assert refresh(site, MOODLE) == stored


def test_canvas(site, empty_url, monkeypatch):
    monkeypatch.setenv("CANVAS_URL", empty_url)
    rows = {
        "canvas.enrollment_terms": [(1, None, None), (2, "NOW", utc(-40))],
        "canvas.courses": [(1, 1, "LIBRARY"), (2, 2, "MATH 110")],
        "canvas.pseudonyms": [
            (1, 1, "old", "deleted"),
            (2, 1, "0012345", "active"),
            (3, 1, None, "active"),
            (4, 2, "12345", "active"),
            (5, 3, "teacher", "active"),
        ],
        "canvas.assignments": [
            (1, "published", "{online_upload}", 20, utc(20)),
            (2, "published", "{on_paper}", 10, utc(9)),
            (3, "unpublished", "{online_upload}", 10, utc(9)),
            (4, "published", "{online_upload}", None, utc(9)),
        ],
        "canvas.submissions": [
            (1, 1, 2, "active", utc(20, "00:10"), utc(21), utc(12), 15, None, None),
            (1, 2, 2, "active", utc(-5), None, utc(3), None, True, None),
            (2, 1, 2, "active", utc(9), None, utc(7), 5, False, None),
            (2, 2, 2, "active", utc(9), None, None, None, False, "missing"),
            (3, 1, 2, "active", utc(9), None, None, None, False, None),
            (4, 1, 2, "deleted", utc(9), None, None, None, False, None),
            (4, 2, 2, "active", utc(9), utc(8), utc(7), 0, False, None),
        ],
        "canvas_logs.web_logs": [
            (utc(5, "23:59"), 1, None, 2, None, None, None),
            (utc(4, "00:01:10"), 1, None, 2, None, None, None),
            (utc(4, "00:01:20"), 1, None, 2, None, None, None),
            (utc(4, "00:02"), 1, None, 2, None, None, None),
            (utc(3), 2, None, 2, 7, None, 7),
            (utc(2), 2, 3, 2, None, None, None),
            (utc(2), 2, None, 1, None, None, None),
            (utc(40), 2, None, 2, None, None, None),
            (utc(2), 3, None, 2, None, None, None),
            (utc(2), None, None, 2, None, None, None),
        ],
    }
    with connect(empty_url) as canvas:
        canvas.execute(CANVAS_TABLES)
        for table, values in rows.items():
            canvas.cursor().executemany(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(values[0]))})", values
            )

    activity, coursework = refresh(site, CANVAS)
    assert activity == {
        ("0012345", "MATH 110", "page", 5, 1),
        ("0012345", "MATH 110", "page", 4, 2),
        ("12345", "MATH 110", "quiz", 3, 1),
    }
    assert coursework == {
        ("1", "0012345", 20, 21, 12, 0.75, False),
        ("1", "12345", -5, None, None, None, True),
        ("2", "0012345", None, None, 7, 0.5, False),
        ("2", "12345", 9, None, None, None, False),
        ("4", "12345", 9, 8, 7, None, False),
    }
