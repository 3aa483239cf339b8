"""Whether the published list is fresh, from the database alone."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from psycopg.rows import class_row

from scorer.config.schedule import Worker
from scorer.store.connection import Connection
from scorer.store.lock import ORPHANED, run_lock_is_held


class Run(NamedTuple):
    run_id: int
    status: str
    as_of: date
    replay: bool
    started_at: datetime
    finished_at: datetime | None
    error: str | None
    students_scored: int | None
    students_listed: int | None
    demo: str | None
    worker: dict[str, Any] | None


class Alert(NamedTuple):
    kind: str
    subject: str
    message: str


@dataclass(frozen=True)
class Status:
    now: datetime
    published: Run | None
    # The latest failure, unless a run has succeeded since.
    failed: Run | None
    running: Run | None
    # Those of the published run.
    alerts: list[Alert]

    @property
    def stale_at(self) -> datetime | None:
        """One turn of the schedule after the published run began, and the grace period."""
        if self.published is None:
            return None
        stored, started = self.published.worker or {}, self.published.started_at
        worker = Worker(**{name: stored[name] for name in stored.keys() & Worker.model_fields.keys()})
        schedule = worker.timetable()
        turn = schedule.next_after(started) - schedule.latest(started)
        return started + turn + timedelta(hours=worker.grace_hours)

    @property
    def state(self) -> str:
        if self.failed:
            return "failed"
        if self.stale_at is None:
            return "no_run"
        return "stale" if self.now > self.stale_at else "ok"


LATEST_OF_EACH_STATUS = """
SELECT run_id, status, as_of, replay, started_at, finished_at, error, students_scored, students_listed,
       config ->> 'demo' AS demo, config -> 'worker' AS worker
FROM scorer.runs WHERE run_id IN (SELECT max(run_id) FROM scorer.runs GROUP BY status)
"""


def read_status(connection: Connection) -> Status:
    def latest_runs() -> dict[str, Run]:
        rows = connection.cursor(row_factory=class_row(Run)).execute(LATEST_OF_EACH_STATUS)
        return {run.status: run for run in rows}

    runs = latest_runs()
    # Read again after the lock, or a run that ended between the two reads would look dead.
    if "running" in runs and not run_lock_is_held(connection) and runs == (runs := latest_runs()):
        runs["failed"] = runs.pop("running")._replace(status="failed", error=ORPHANED)
    published, failed = runs.get("succeeded"), runs.get("failed")
    if published and failed and failed.run_id < published.run_id:
        failed = None
    alerts = connection.execute(
        "SELECT kind, subject, message FROM scorer.alerts WHERE run_id = %s ORDER BY alert_id",
        [published and published.run_id],
    )
    [(now,)] = connection.execute("SELECT now()").fetchall()
    return Status(now, published, failed, runs.get("running"), [Alert(*alert) for alert in alerts])
