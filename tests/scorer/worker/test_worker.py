"""`scorer worker`, as a real process."""

import os
import re
import signal
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from scorer.store.cluster import SUPERUSER
from tests.commands import Cli
from tests.fixtures.small_college import publish_small_college
from tests.recovery import Reader, editing_config, held_before_writing, running
from tests.servers import Databases, wait_until


def set_worker(site, **settings):
    with editing_config(site.cli.folder) as config:
        config["worker"] = config.get("worker", {}) | settings


def miss_some_nights(site):
    """The last run was three days ago, and the next is due in twelve hours."""
    site.query("UPDATE scorer.runs SET started_at = started_at - interval '3 days'")
    set_worker(site, schedule=f"0 {(datetime.now(UTC) + timedelta(hours=12)).hour} * * *", time_zone="UTC")


def statuses(site):
    return [status for (status,) in site.query("SELECT status FROM scorer.runs ORDER BY run_id")]


@contextmanager
def worker(site, name="worker"):
    """The process has `.log()` and `.wait_for(text)`. It must stop cleanly on SIGTERM."""
    path = site.cli.folder / f"{name}.log"
    with path.open("w") as log, running(site.cli, "worker", stderr=log) as process:
        process.log = path.read_text
        process.wait_for = lambda text: wait_until(lambda: text in path.read_text(), 90)
        yield process
    assert process.returncode == 0
    assert "Traceback" not in path.read_text()
    assert path.read_text().endswith("Worker stopped\n")


@pytest.fixture
def site(small_site):
    miss_some_nights(small_site)
    return small_site


def test_two_workers_behind_pgbouncer_catch_up_once_between_them(site, pooled):
    with pooled(site.url) as site.cli.url, worker(site) as first, worker(site, "other") as second:
        first.wait_for("The next run is at")
        second.wait_for("The next run is at")
    assert statuses(site) == ["succeeded", "succeeded"]


def test_it_keeps_to_the_schedule_and_outlives_failed_nights_and_a_broken_config(site, webhook):
    set_worker(site, schedule="*/2 * * * * *")
    site.query("ALTER TABLE scorer.drift ADD CONSTRAINT broken CHECK (false) NOT VALID")
    with worker(site) as process:
        wait_until(lambda: webhook.notices)
        set_worker(site, time_zone="Lisbon")
        process.wait_for("Cannot run yet")
        site.query("ALTER TABLE scorer.drift DROP CONSTRAINT broken")
        set_worker(site, time_zone="UTC", keep_days=45)
        wait_until(lambda: statuses(site).count("succeeded") == 3)
    assert statuses(site)[1] == "failed"
    assert site.query("SELECT config #>> '{worker,keep_days}' FROM scorer.published_run") == [("45",)]
    assert webhook.notices[0]["event"] == "failed"
    assert any("worker.time_zone" in notice["text"] for notice in webhook.notices)
    assert "recovered" in [notice["event"] for notice in webhook.notices]
    assert "secret-token" not in process.log()
    assert "S0000" not in process.log() + str(webhook.notices)


def test_a_run_that_dies_is_tried_again_and_sigterm_ends_one_cleanly(site, webhook):
    with held_before_writing(site.url, "drift") as wait_for_run, worker(site) as process:
        wait_for_run()
        os.kill(int(re.search(r"in process (\d+)", process.log())[1]), signal.SIGKILL)
        wait_until(lambda: len(statuses(site)) == 3)
    errors = site.query("SELECT error FROM scorer.runs WHERE run_id > 1 ORDER BY run_id")
    assert "died with code -9" in errors[0][0]
    assert "worker was stopped" in errors[1][0]
    assert [notice["run_id"] for notice in webhook.notices] == [2, 3]


def test_a_hung_run_is_ended_and_not_repeated(site, webhook):
    set_worker(site, timeout_hours=1 / 3600)
    with held_before_writing(site.url, "drift"), worker(site) as process:
        process.wait_for("The next run is at")
    [notice] = webhook.notices
    assert "worker.timeout_hours" in notice["text"]
    assert "running" not in statuses(site)


def test_it_finishes_the_night_after_postgres_restarts_in_mid_run(cluster, tmp_path):
    # The login's URL is all that the worker has: it must not start this server itself.
    cluster.start()
    url = Databases(cluster.url("postgres", SUPERUSER)).new()
    site = publish_small_college(Cli(url, tmp_path, {"SCORER_HOME": str(tmp_path)}))
    miss_some_nights(site)
    with held_before_writing(url, "drift") as wait_for_run, worker(site) as process:
        wait_for_run()
        cluster.stop("immediate")
        process.wait_for("Cannot run yet")
        cluster.start()
        with Reader(url) as reader:
            process.wait_for("The next run is at")
    assert statuses(site) == ["succeeded", "failed", "succeeded"]
    assert len(reader.runs_seen) == 2


def test_it_refuses_to_start_without_a_schema(site, empty_url):
    result = Cli(empty_url, site.cli.folder)("worker")
    assert result.exit_code == 1
    assert "scorer migrate" in result.stderr
