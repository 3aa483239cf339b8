"""`scorer status` as a health check. No test here has a config file."""

import json

import pytest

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
    shown = cli.ok("status")
    assert "(5 hours ago)" in shown
    assert "1,200 scored, 120 listed" in shown
    assert "gpa" in shown
    assert "credits" not in shown
    assert "\x1b" not in shown
    assert state(cli, "--strict") == (1, "ok")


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


def test_status_imports_nothing_heavy(cli, connection):
    add_run(connection)
    cli.variables["PYTHONPROFILEIMPORTTIME"] = "1"
    result = cli.subprocess("status")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "psycopg" in imported
    assert not imported & {"torch", "pandas", "sqlalchemy"}
