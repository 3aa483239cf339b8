"""Deletes old detail. Runs, changes of champion, and scores with their contributions stay for good."""

from psycopg import sql

from scorer.config import Config
from scorer.store.connection import Connection
from scorer.store.queries import query

# Tables of figures that every run writes afresh.
DETAIL_TABLES = ("alerts", "drift", "fairness")
# However old they are, so that a service that was idle still has something to compare with.
RUNS_ALWAYS_KEPT = 7
# After this many days, a week of a student's daily scores is thinned to the first.
DAILY_SCORE_DAYS = 35


def prune(connection: Connection, config: Config) -> None:
    """Applies `worker.keep_days` and `worker.keep_champions`, and thins the daily scores."""
    keep = [config.worker.keep_days, RUNS_ALWAYS_KEPT]
    [(oldest,)] = connection.execute(query("pruning.oldest_kept_run"), keep).fetchall()
    for table in DETAIL_TABLES:
        connection.execute(query("pruning.detail").format(sql.Identifier("scorer", table)), [oldest])
    connection.execute(query("pruning.decisions"), [oldest])
    connection.execute(query("pruning.reasons"), [oldest])
    connection.execute(query("pruning.weights"), [oldest, config.worker.keep_champions])
    connection.execute(query("pruning.daily_scores"), {"days": DAILY_SCORE_DAYS})
