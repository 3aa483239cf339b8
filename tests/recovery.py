"""What the recovery tests and benchmark share: a watchful reader, and ways to catch a run midway."""

import threading
import time
from contextlib import contextmanager

import psycopg
import tomlkit
from psycopg import sql

from scorer.errors import ScorerError
from scorer.store.connection import connect
from tests.servers import wait_until

# One statement, so one snapshot: the runs that the views show, whether they are whole, and their content.
PUBLISHED = """
WITH scores AS (SELECT * FROM student_risk.current_scores), shown AS (
    SELECT run_id, scores::text AS content FROM scores
    UNION ALL SELECT run_id, v::text FROM student_risk.outcome_probabilities v
    UNION ALL SELECT run_id, v::text FROM student_risk.branch_contributions v
    UNION ALL SELECT run_id, v::text FROM student_risk.reasons v
    UNION ALL SELECT run_id, v::text FROM student_risk.at_risk_list v
), run AS (SELECT * FROM student_risk.runs WHERE status = 'succeeded' ORDER BY run_id DESC LIMIT 1)
SELECT
    (SELECT array_agg(DISTINCT run_id) FROM shown) = ARRAY[run_id]
        AND students_listed = (SELECT count(*) FROM student_risk.at_risk_list)
        AND students_scored = (
            SELECT count(*) FROM scores JOIN (
                SELECT student_id, sum(contribution) FROM student_risk.branch_contributions GROUP BY 1
            ) AS contributions USING (student_id)
            WHERE abs(baseline + sum - ln(risk / (1 - risk))) < 1e-4
        )
        AND EXISTS (SELECT FROM student_risk.drift WHERE run_id = run.run_id)
        AND EXISTS (SELECT FROM student_risk.fairness WHERE run_id = run.run_id),
    run_id,
    (SELECT sum(hashtext(content)) FROM shown)
FROM run
"""


class Reader(threading.Thread):
    """Polls throughout. On exit, checks that it only ever saw whole runs, in order, each unchanging."""

    def __init__(self, url, pause=0.3):
        super().__init__(daemon=True)
        self.url, self.pause, self.done = url, pause, threading.Event()
        self.readings = []

    def read(self):
        with connect(self.url) as connection:
            self.readings.append(connection.execute(PUBLISHED).fetchone())

    def run(self):
        while not self.done.wait(self.pause):
            try:
                self.read()
            except (ScorerError, psycopg.OperationalError):
                # The server is restarting.
                time.sleep(self.pause)

    @property
    def runs_seen(self):
        return list(dict.fromkeys(run_id for _, run_id, _ in self.readings))

    def __enter__(self):
        self.read()
        self.start()
        return self

    def __exit__(self, *_):
        survived = self.is_alive()
        self.done.set()
        self.join()
        self.read()
        assert survived
        assert all(whole for whole, _, _ in self.readings)
        assert len(set(self.readings)) == len(self.runs_seen)
        assert self.readings == sorted(self.readings)


@contextmanager
def held_before_writing(url, table):
    """Makes a run wait at its first write to a table. Yields a function that returns once one is waiting."""
    waiting = """
        SELECT FROM pg_locks WHERE relation = %s::regclass AND NOT granted
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    """
    connection = connect(url)
    try:
        connection.execute(sql.SQL("BEGIN; LOCK {} IN SHARE MODE").format(sql.Identifier("scorer", table)))
        yield lambda: wait_until(lambda: connection.execute(waiting, [f"scorer.{table}"]).rowcount)
    finally:
        connection.close()


@contextmanager
def editing_config(folder):
    """Replaces the file in one step, since a worker may read it at any moment."""
    path, draft = folder / "scorer.toml", folder / "draft.toml"
    settings = tomlkit.parse(path.read_text("utf-8")).unwrap()
    yield settings
    draft.write_text(tomlkit.dumps(settings), "utf-8")
    draft.replace(path)


def outdate_every_score(folder):
    """Changes the allowed inputs, so that the next run trains, promotes, and rewrites every score."""
    with editing_config(folder) as settings:
        model = settings.setdefault("model", {})
        model["protected_inputs"] = not model.get("protected_inputs")


@contextmanager
def running(cli, *arguments, **options):
    """A process that is gone when the block ends."""
    with cli.start(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()
