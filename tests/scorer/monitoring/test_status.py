"""`scorer status` as a health check. No test here has a config file."""

import json

import pytest

from scorer.findings import Finding
from scorer.store.lock import run_lock
from tests.runs import add_run


def state(cli, *options):
    result = cli("status", "--json", *options)
    return result.exit_code, json.loads(result.stdout)["state"]


def test_nothing_published_is_unhealthy(cli):
    assert state(cli) == (1, "no_run")


def test_a_fresh_run_shows_its_age_and_only_its_own_alerts(cli, connection):
    add_run(connection, hours_ago=29, alerts=["credits"])
    add_run(connection, hours_ago=5, alerts=["gpa\x1b[2J"])
    shown = cli("status").stdout
    assert "(5 hours ago)" in shown
    assert "1,200 scored, 120 listed" in shown
    assert "gpa" in shown
    assert "credits" not in shown
    assert "\x1b" not in shown
    assert state(cli) == (1, "needs_action")


def list_status(connection, columns):
    return connection.execute(f"SELECT {columns} FROM student_risk.list_status").fetchone()


def test_an_acknowledged_finding_stays_closed_until_it_goes_and_comes_back(cli, connection):
    add_run(connection, alerts=["gpa"])
    assert list_status(connection, "old, in_doubt, cause") == (False, True, "gpa has shifted.")
    assert "gpa has shifted." in cli.ok("acknowledge", 1)
    add_run(connection, alerts=["gpa"])
    assert state(cli) == (0, "ok")
    assert state(cli, "--strict") == (1, "ok")
    assert list_status(connection, "in_doubt, warning") == (False, None)
    add_run(connection)
    add_run(connection, alerts=["gpa"])
    assert state(cli) == (1, "needs_action")
    assert connection.execute(
        "SELECT array_agg(new ORDER BY run_id) FROM student_risk.alerts"
    ).fetchone() == ([True, False, True],)


def test_a_note_needs_nothing_and_a_stop_cannot_be_acknowledged(cli, connection):
    add_run(connection, alerts=[Finding("give_away", "mark", "It is kept out.", "note")])
    assert state(cli) == (0, "ok")
    add_run(connection, "failed", alerts=[Finding("column", "gpa", "It has broken.", "stop")])
    assert list_status(connection, "old, open_findings, cause") == (True, 1, "It has broken.")
    assert "closed by a good run" in cli("acknowledge", 1).stderr
    assert "a note" in cli("acknowledge", 2).stderr
    assert "no finding 3" in cli("acknowledge", 3).stderr
    assert "No finding needs action" in cli.ok("acknowledge", "--all")


@pytest.mark.parametrize(
    ("worker", "hours_ago", "expected"),
    [
        ({}, 29, (0, "ok")),
        ({}, 31, (1, "stale")),
        ({"schedule": "@weekly"}, 7 * 24, (0, "ok")),
        ({"schedule": "@weekly"}, 8 * 24, (1, "stale")),
        ({"schedule": "@hourly", "grace_hours": 0.5}, 2, (1, "stale")),
    ],
)
def test_staleness_follows_the_runs_own_schedule(cli, connection, worker, hours_ago, expected):
    add_run(connection, hours_ago=hours_ago, worker=worker)
    assert state(cli) == expected


def test_a_failure_stands_until_a_run_succeeds(cli, connection):
    add_run(connection, hours_ago=2)
    add_run(connection, "failed", hours_ago=1)
    result = cli("status")
    assert result.exit_code == 1
    assert "The feed is empty." in result.stdout
    assert "Published: run 1" in result.stdout
    add_run(connection)
    assert state(cli) == (0, "ok")


def test_a_running_row_is_a_failure_once_nobody_holds_the_lock(cli, connection):
    add_run(connection)
    add_run(connection, "running")
    with run_lock(connection):
        assert "Running:   run 2" in cli.ok("status")
    assert state(cli) == (1, "failed")
    assert connection.execute("SELECT status FROM student_risk.runs WHERE run_id = 2").fetchone() == (
        "failed",
    )
    assert "did not go through" in list_status(connection, "warning")[0]


def test_status_imports_nothing_heavy(cli, connection):
    add_run(connection)
    cli.variables["PYTHONPROFILEIMPORTTIME"] = "1"
    result = cli.subprocess("status")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "psycopg" in imported
    assert not imported & {"torch", "pandas", "sqlalchemy"}
