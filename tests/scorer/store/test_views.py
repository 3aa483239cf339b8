"""The readers' views: their shape, and how they are rebuilt."""

import pytest

from scorer.errors import ScorerError
from scorer.store import views
from scorer.store.connection import connect
from scorer.store.migrate import migrate
from tests.invented import invent_history

CONTRACT = {
    "current_scores": "student_id term_code checkpoint risk predicted_outcome baseline model_version run_id",
    "outcome_probabilities": "student_id outcome probability run_id",
    "branch_contributions": "student_id branch contribution run_id",
    "reasons": "student_id position branch feature reason contribution run_id",
    "at_risk_list": "rank student_id risk band top_branch run_id",
    "score_history": "student_id term_code checkpoint risk model_version scored_on",
    "risk_summary": "term_code programme n mean band",
    "branch_summary": "term_code programme n mean branch",
    "drift": "run_id subject metric value status",
    "fairness": "run_id attribute group_name metric value low high n status",
    "runs": "run_id as_of status started_at finished_at error",
    "model_versions": "model_version family checkpoint status trained_at",
}
COLUMNS = """
    SELECT relname, attname, relkind, reloptions, typcategory, obj_description(pg_class.oid),
        col_description(pg_class.oid, attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN pg_type ON pg_type.oid = atttypid
    WHERE relnamespace = 'student_risk'::regnamespace
"""
RIGHTS = """
    SELECT relname, attname, relacl::text[], attacl::text[]
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'student_risk'::regnamespace
"""


def rights(office):
    return {(*row[:2], *(frozenset(acl or ()) for acl in row[2:])) for row in office.query(RIGHTS)}


def test_views_keep_the_contract_and_suit_bi_tools(connection):
    rows = connection.execute(COLUMNS).fetchall()
    promised = {(view, column) for view, columns in CONTRACT.items() for column in columns.split()}
    assert promised <= {row[:2] for row in rows}
    for view, column, kind, options, category, purpose, meaning in rows:
        assert kind == "v" and any(option.startswith("security_barrier") for option in options), view
        assert category in "BDNS", f"{view}.{column} is not scalar"
        assert purpose and meaning, f"{view}.{column} has no comment"


def test_jit_is_off_unless_the_owner_has_chosen(database_url):
    def after_migrating():
        migrate(database_url)
        with connect(database_url) as connection:
            jit = connection.execute("SELECT setting, source FROM pg_settings WHERE name = 'jit'").fetchone()
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET jit = on")
        return jit

    assert [after_migrating(), after_migrating()] == [("off", "database"), ("on", "database")]


def test_an_upgrade_keeps_grants_and_users_own_views(office):
    office.query("""
        CREATE VIEW public.top AS SELECT student_id FROM student_risk.at_risk_list WHERE rank <= 3;
        CREATE VIEW student_risk.mine AS SELECT * FROM public.top;
        GRANT SELECT (risk) ON student_risk.current_scores TO pg_monitor WITH GRANT OPTION
    """)
    before = rights(office)
    office.query("ALTER DEFAULT PRIVILEGES IN SCHEMA student_risk GRANT SELECT ON TABLES TO PUBLIC")
    migrate(office.url)
    assert rights(office) == before
    assert office.ids("mine") == {1, 2, 3}
    assert office.ids("at_risk_list", "odd") == set(range(1, 21, 2))


def test_a_migration_may_alter_a_column_that_views_read(office):
    office.query("CREATE VIEW public.top AS SELECT * FROM student_risk.at_risk_list")
    with views.views_dropped(office.connection()):
        office.query("ALTER TABLE scorer.listings ALTER first_run TYPE bigint")
    assert office.query("SELECT count(*) FROM public.top") == [(20,)]


def test_a_change_that_would_break_a_users_view_changes_nothing(office, monkeypatch):
    office.query("CREATE VIEW public.names AS SELECT * FROM student_risk.bands")
    changed = [
        script.replace("SELECT position, band,", "SELECT band, position,") for script in views.scripts()
    ]
    monkeypatch.setattr(views, "scripts", lambda: changed)
    with pytest.raises(ScorerError, match=r"your own views that read student_risk\.bands"):
        views.rebuild_views(office.connection())
    assert office.query("SELECT count(*) FROM public.names") == [(4,)]
    office.query("DROP VIEW public.names")
    views.rebuild_views(office.connection())
    assert (
        office.query("SELECT * FROM student_risk.bands ORDER BY position", who="bi")[0][0] == "Contact first"
    )


def test_publishing_reads_no_table_over_and_over_when_many_have_just_left(connection):
    students = 2_000
    invent_history(connection, ["somebody"], students)
    connection.execute("VACUUM ANALYZE scorer.absentees")
    connection.execute("""
        INSERT INTO scorer.students (student_id) SELECT 'gone ' || student_id FROM scorer.students;
        INSERT INTO scorer.enrolments SELECT student_id, 'past' FROM scorer.students WHERE name IS NULL;
        ANALYZE scorer.students, scorer.enrolments, scorer.predictions
    """)
    read = "SELECT sum(seq_tup_read) FROM pg_stat_xact_user_tables WHERE relname <> 'runs'"
    with connection.transaction():
        [(before,)] = connection.execute(read)
        connection.execute("CALL scorer.note_publication()")
        [(after,)] = connection.execute(read)
    assert connection.execute("SELECT FROM student_risk.not_returned").rowcount == students
    assert after - before < 50 * students
