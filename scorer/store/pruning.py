"""Deletes old detail. Runs, changes of champion, and every score with its contributions stay for good."""

from psycopg import sql

from scorer.config import Config
from scorer.store.connection import Connection

# Tables of figures that every run writes afresh.
DETAIL_TABLES = ("alerts", "drift", "fairness")
# However old they are, so that a service that was idle still has something to compare with.
RUNS_ALWAYS_KEPT = 7

OLDEST_KEPT_RUN = """
SELECT min(run_id) FROM (
    SELECT run_id FROM scorer.runs WHERE started_at > now() - make_interval(days => %s)
    UNION ALL
    (SELECT run_id FROM scorer.runs WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT %s)
) AS kept
"""
DELETE_REASONS = """
DELETE FROM scorer.reasons USING scorer.predictions
WHERE reasons.prediction_id = predictions.prediction_id AND predictions.last_run < %s
"""
# A model's row stays, since its scores refer to it. Only its weights go.
DROP_WEIGHTS = """
UPDATE scorer.model_versions SET artifact = NULL
WHERE model_version IN (
    SELECT model_version FROM (
        SELECT model_version, status, run_id, row_number() OVER (
            PARTITION BY target, checkpoint, status ORDER BY promoted_at DESC NULLS LAST, model_version DESC
        ) AS recency
        FROM scorer.model_versions WHERE artifact IS NOT NULL
    ) AS stored
    WHERE run_id < %s AND (status = 'rejected' OR status = 'retired' AND recency > %s)
)
"""


def prune(connection: Connection, config: Config) -> None:
    [(oldest,)] = connection.execute(OLDEST_KEPT_RUN, [config.worker.keep_days, RUNS_ALWAYS_KEPT]).fetchall()
    for table in DETAIL_TABLES:
        delete = sql.SQL("DELETE FROM {} WHERE run_id < %s").format(sql.Identifier("scorer", table))
        connection.execute(delete, [oldest])
    connection.execute("DELETE FROM scorer.decisions WHERE decision = 'unchanged' AND run_id < %s", [oldest])
    connection.execute(DELETE_REASONS, [oldest])
    connection.execute(DROP_WEIGHTS, [oldest, config.worker.keep_champions])
