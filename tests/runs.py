"""Rows in `runs`, for tests that need a history but no scores."""

from datetime import UTC, datetime

from psycopg.types.json import Json

from scorer.config.schedule import Worker
from scorer.findings import Finding
from scorer.store.monitoring import record_findings
from scorer.store.runs import fresh_for


def add_run(connection, status="succeeded", hours_ago=0, worker=None, alerts=(), replay=False):
    """`alerts` are findings, or the subjects of findings that need action."""
    [(run_id,)] = connection.execute(
        """
        INSERT INTO scorer.runs (
            as_of, replay, started_at, config, code_version,
            students_scored, students_listed, time_zone, further_study, fresh_for
        )
        SELECT began, %s, began, %s, '0', 1200, 120, 'UTC', false, %s
        FROM (SELECT now() - %s * interval '1 hour' AS began) AS run
        RETURNING run_id
        """,
        [
            replay,
            Json({"worker": worker or {}}),
            fresh_for(Worker(**worker or {}), datetime.now(UTC)),
            hours_ago,
        ],
    )
    findings = [
        Finding("drift", each, f"{each} has shifted.") if isinstance(each, str) else each for each in alerts
    ]
    record_findings(connection, run_id, "main", findings)
    if status != "running":
        connection.execute(
            "UPDATE scorer.runs SET status = %s, finished_at = started_at, error = %s WHERE run_id = %s",
            [status, "The feed is empty." if status == "failed" else None, run_id],
        )
    return run_id
