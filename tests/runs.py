"""Rows in `runs`, for tests that need a history but no scores."""

from psycopg.types.json import Json


def add_run(connection, status="succeeded", hours_ago=0, worker=None, alerts=(), replay=False):
    [(run_id,)] = connection.execute(
        """
        INSERT INTO scorer.runs (
            as_of, replay, status, started_at, finished_at, error, config, code_version,
            students_scored, students_listed, time_zone, further_study
        )
        SELECT began, %(replay)s, %(status)s, began, CASE WHEN %(status)s <> 'running' THEN began END,
               CASE WHEN %(status)s = 'failed' THEN 'The feed is empty.' END, %(config)s, '0', 1200, 120,
               'UTC', false
        FROM (SELECT now() - %(hours)s * interval '1 hour' AS began) AS run
        RETURNING run_id
        """,
        {"status": status, "hours": hours_ago, "config": Json({"worker": worker or {}}), "replay": replay},
    )
    for subject in alerts:
        connection.execute(
            "INSERT INTO scorer.alerts (run_id, kind, subject, message) VALUES (%s, 'drift', %s, %s)",
            [run_id, subject, f"{subject} has shifted."],
        )
    return run_id
