"""Migrations, and the refusal of a schema that is not this release's."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from psycopg import sql

from scorer.errors import ScorerError
from scorer.resources import resource_folder
from scorer.store.connection import connect, newest_revision, open_database
from scorer.store.migrate import alembic_session, downgrade, migrate
from scorer.store.schema import metadata
from tests.commands import Cli
from tests.servers import database_name, with_parts

# Alembic's own comparison passes over checks, collations and an index's condition.
CATALOGUE = """
WITH tables AS (
    SELECT oid, relname FROM pg_class
    WHERE relnamespace = to_regnamespace('scorer') AND relkind IN ('r', 'p') AND relname <> 'alembic_version'
)
SELECT relname, attname, concat_ws(' ', format_type(atttypid, atttypmod), attcollation::regcollation,
                                   attnotnull, attidentity, pg_get_expr(adbin, adrelid))
FROM tables JOIN pg_attribute ON attrelid = oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attnum > 0 AND NOT attisdropped
UNION ALL
SELECT relname, conname, pg_get_constraintdef(c.oid) FROM tables JOIN pg_constraint c ON conrelid = tables.oid
UNION ALL
SELECT relname, 'index', pg_get_indexdef(indexrelid) FROM tables JOIN pg_index ON indrelid = oid
"""


def catalogue(url):
    with connect(url) as connection:
        return set(connection.execute(CATALOGUE))


def test_migrations_equal_the_declared_schema(database_url, empty_url):
    with alembic_session(empty_url) as settings:
        connection = settings.attributes["connection"]
        connection.exec_driver_sql("CREATE SCHEMA scorer")
        metadata.create_all(connection)
    declared = catalogue(empty_url)
    assert any(definition.startswith("CHECK") for _, _, definition in declared)
    assert catalogue(database_url) == declared


def test_autogenerate_has_nothing_to_add(database_url):
    with alembic_session(database_url) as settings:
        command.check(settings)


def test_file_names_give_the_newest_revision():
    assert ScriptDirectory(str(resource_folder("migrations"))).get_heads() == [newest_revision()]


def test_commands_refuse_an_empty_database_until_it_is_migrated(empty_url, tmp_path):
    cli = Cli(empty_url, tmp_path)
    assert cli("status") == (1, "", "Error: The database has no schema yet. Run `scorer migrate`.\n")
    cli.ok("migrate")
    assert cli("status").stdout.startswith("NO RUN")


def test_migrating_again_keeps_the_data(database_url, connection):
    connection.execute(
        "INSERT INTO scorer.runs (as_of, replay, config, code_version, time_zone, further_study) "
        "VALUES (now(), false, '{}', '', 'UTC', false)"
    )
    migrate(database_url)
    assert connection.execute("SELECT count(*) FROM student_risk.runs").fetchone() == (1,)


def test_downgrade_removes_everything_and_upgrade_restores_it(database_url, connection):
    before = catalogue(database_url)
    downgrade(database_url, "base")
    assert catalogue(database_url) == set()
    views = connection.execute("SELECT viewname FROM pg_views WHERE schemaname IN ('scorer', 'student_risk')")
    assert views.fetchall() == []
    migrate(database_url)
    assert catalogue(database_url) == before


def test_an_addition_that_a_snooze_replaced_before_the_upgrade_stays_ended(database_url, connection):
    downgrade(database_url, "0002")
    connection.execute("""
        INSERT INTO scorer.students (student_id) VALUES ('1'), ('2');
        INSERT INTO scorer.overrides (student_id, kind, reason, expires_on) VALUES
            ('1', 'add', 'x', current_date + 99), ('2', 'add', 'x', current_date + 99),
            ('1', 'snooze', 'x', current_date + 9), ('1', 'end', 'x', NULL)
    """)
    migrate(database_url)
    assert connection.execute("SELECT student_id FROM student_risk.overrides WHERE standing").fetchall() == [
        ("2",)
    ]


def test_an_outdated_schema_is_refused(database_url, connection):
    connection.execute("UPDATE scorer.alembic_version SET version_num = '0000'")
    with pytest.raises(ScorerError, match=r"outdated schema \(0000\). Run `scorer migrate`"):
        open_database(database_url)


@pytest.mark.parametrize("action", [open_database, migrate])
def test_a_newer_schema_is_refused(database_url, connection, action):
    connection.execute("UPDATE scorer.alembic_version SET version_num = '9999'")
    with pytest.raises(ScorerError, match="newer release"):
        action(database_url)


def test_two_migrations_at_once_both_succeed(empty_url, database_url, tmp_path):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(Cli(empty_url, tmp_path).subprocess, ["migrate"] * 2))
    assert [result.exit_code for result in results] == [0, 0], results
    assert catalogue(empty_url) == catalogue(database_url)


def test_a_failed_migration_changes_nothing_and_shows_no_traceback(empty_url, tmp_path):
    with connect(empty_url) as connection:
        connection.execute("CREATE SCHEMA scorer; CREATE TABLE scorer.predictions (mine int)")
    before = catalogue(empty_url)
    result = Cli(empty_url, tmp_path)("migrate")
    assert result.exit_code == 1
    assert '"predictions" already exists' in result.stderr
    assert catalogue(empty_url) == before


def test_a_database_that_is_not_unicode_is_refused(admin_url, empty_url):
    name = f"{database_name(empty_url)}_latin"
    with connect(admin_url) as admin:
        create = "CREATE DATABASE {} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"
        admin.execute(sql.SQL(create).format(sql.Identifier(name)))
        try:
            with pytest.raises(ScorerError, match="encoding is LATIN1"):
                migrate(with_parts(admin_url, name))
        finally:
            admin.execute(sql.SQL("DROP DATABASE {} (FORCE)").format(sql.Identifier(name)))
