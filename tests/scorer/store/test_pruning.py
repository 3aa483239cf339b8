"""What pruning deletes, and what it must keep."""

from psycopg import sql

from scorer.store.pruning import RUNS_ALWAYS_KEPT, prune
from tests.recovery import outdate_every_score
from tests.runs import add_run

COPY_THE_CHAMPION = """
INSERT INTO scorer.model_versions OVERRIDING SYSTEM VALUE
SELECT (jsonb_populate_record(model, jsonb_build_object(
    'model_version', %s::int, 'status', %s::text, 'run_id', %s::int,
    'promoted_at', now() - %s * interval '1 day'
))).*
FROM scorer.model_versions AS model WHERE status = 'champion'
"""


def grow_old(connection, later_runs):
    connection.execute("UPDATE scorer.runs SET started_at = started_at - interval '91 days'")
    return [add_run(connection, hours_ago=91 * 24) for _ in range(later_runs)]


def counts(connection, *tables):
    count = sql.SQL("SELECT count(*) FROM {}")
    return [connection.execute(count.format(sql.Identifier("scorer", t))).fetchone()[0] for t in tables]


def test_old_detail_goes_and_score_history_stays(published_college):
    site = published_college
    outdate_every_score(site.cli.folder)
    site.cli.ok("run")
    lasting = ("predictions", "contributions", "listings", "model_versions", "decisions")
    with site.connect() as connection:
        before, reasons = counts(connection, *lasting), counts(connection, "reasons")
        shown = connection.execute("SELECT count(*) FROM student_risk.reasons").fetchone()

        # However old they are, the latest runs are kept whole.
        grow_old(connection, RUNS_ALWAYS_KEPT - 2)
        prune(connection, site.config)
        assert counts(connection, "reasons") == reasons

        grow_old(connection, 1)
        prune(connection, site.config)
        for table in ("drift", "fairness"):
            assert site.query(f"SELECT DISTINCT run_id FROM scorer.{table}") == [(2,)]
        assert counts(connection, *lasting) == before
        assert counts(connection, "reasons") < reasons
        assert connection.execute("SELECT count(*) FROM student_risk.reasons").fetchone() == shown


def test_recent_runs_are_kept_however_many_follow(connection, college):
    for days_ago in [91, 89, *range(RUNS_ALWAYS_KEPT, 0, -1)]:
        add_run(connection, hours_ago=days_ago * 24, alerts=["gpa"])
    prune(connection, college.config)
    assert connection.execute("SELECT min(run_id) FROM scorer.alerts").fetchone() == (2,)


def test_old_losers_lose_their_weights_and_the_last_champions_keep_theirs(published_college):
    with published_college.connect() as connection:
        recent = grow_old(connection, RUNS_ALWAYS_KEPT)[-1]
        # Version 10 was rolled back to, so it is the latest former champion despite its number.
        retired = [(10, 1), (11, 5), (12, 4), (13, 3), (14, 2)]
        copies = [(version, "retired", 1, days_ago) for version, days_ago in retired]
        for copy in [*copies, (20, "rejected", 1, None), (21, "rejected", recent, None)]:
            connection.execute(COPY_THE_CHAMPION, copy)
        prune(connection, published_college.config)
    kept = published_college.query("SELECT model_version FROM scorer.model_versions WHERE artifact NOTNULL")
    assert sorted(version for (version,) in kept) == [1, 10, 13, 14, 21]
