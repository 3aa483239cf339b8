"""Rebuilds the views and functions from sql/views, keeping grants and users' own dependent views.

The files run in the order of their names. Readers' views are written `CREATE OR REPLACE VIEW student_risk.x`
and described with `scorer.describe`. Views and routines in schema `scorer` are the service's own.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psycopg
from psycopg import sql

from scorer.database.connection import Connection
from scorer.errors import ScorerError
from scorer.resources import resource_folder

READERS_VIEW = re.compile(r"CREATE OR REPLACE VIEW student_risk\.(\w+)")

# Each view of a schema, with a query that has its columns and reads nothing.
VIEWS = """
    SELECT nspname, relname, (
        SELECT 'SELECT ' || string_agg(
            'NULL::' || format_type(atttypid, atttypmod)
            || CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation ELSE '' END
            || ' AS ' || quote_ident(attname),
            ', ' ORDER BY attnum
        )
        FROM pg_attribute WHERE attrelid = pg_class.oid
    )
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind = 'v' AND nspname = %s
"""

GRANTS = """
    SELECT relname, attname, privilege_type, CASE WHEN grantee <> 0 THEN pg_get_userbyid(grantee) END,
        is_grantable
    FROM pg_class, LATERAL (
        SELECT NULL, relacl UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = pg_class.oid
    ) AS lists (attname, list), aclexplode(list)
    WHERE relnamespace = to_regnamespace('student_risk') AND relname = ANY(%s) AND grantee <> relowner
"""


class Grant(NamedTuple):
    view: str
    column: str | None
    privilege: str
    # None for PUBLIC.
    role: str | None
    grantable: bool


def defined_views() -> list[str]:
    """The names of the readers' views that this release has."""
    return [name for script in scripts() for name in READERS_VIEW.findall(script)]


def scripts() -> list[str]:
    return [path.read_text("utf-8") for path in sorted((resource_folder("sql") / "views").glob("*.sql"))]


def rebuild_views(connection: Connection) -> None:
    with views_set_aside(connection):
        pass


@contextmanager
def views_set_aside(connection: Connection) -> Iterator[None]:
    """One transaction in which no view stops a table from being altered. It ends by rebuilding them."""
    with connection.transaction():
        names = [name for _, name, _ in our_views(connection, "student_risk")]
        before = read_grants(connection, names)
        kept = drop_views(connection)
        yield
        try:
            for script in scripts():
                connection.execute(script.encode())
        except psycopg.errors.InvalidTableDefinition as error:
            raise ScorerError(
                f"This release changes a view's columns ({error.diag.message_primary}). Drop your own views "
                f"that read {', '.join(kept)}, run `scorer migrate` again, then recreate them."
            ) from None
        connection.execute("REVOKE ALL ON ALL ROUTINES IN SCHEMA scorer FROM PUBLIC")
        restore_grants(connection, names, before)


def drop_views(connection: Connection) -> list[str]:
    """Returns the views that users' own objects depend on, which stay, with their columns and no rows."""
    views = our_views(connection, "student_risk") + our_views(connection, "scorer")
    for schema, name, columns in views:
        hollow = sql.SQL("CREATE OR REPLACE VIEW {} AS {} WHERE false")
        connection.execute(hollow.format(sql.Identifier(schema, name), sql.SQL(columns)))
    # Trigger functions belong to the migrations.
    routines = """
        SELECT oid::regprocedure::text FROM pg_proc
        WHERE pronamespace = to_regnamespace('scorer') AND prorettype <> 'trigger'::regtype
    """
    for (routine,) in connection.execute(routines).fetchall():
        connection.execute(sql.SQL("DROP ROUTINE {}").format(sql.SQL(routine)))
    kept = []
    for schema, name, _ in views:
        try:
            with connection.transaction():
                connection.execute(sql.SQL("DROP VIEW {}").format(sql.Identifier(schema, name)))
        except psycopg.errors.DependentObjectsStillExist:
            kept.append(f"{schema}.{name}")
    return kept


def our_views(connection: Connection, schema: str) -> list[tuple[str, str, str]]:
    """Users may keep views of their own in student_risk."""
    views = connection.execute(VIEWS, [schema]).fetchall()
    ours = defined_views()
    return [view for view in views if schema == "scorer" or view[1] in ours]


def read_grants(connection: Connection, views: list[str]) -> set[Grant]:
    return {Grant(*row) for row in connection.execute(GRANTS, [views])}


def restore_grants(connection: Connection, views: list[str], wanted: set[Grant]) -> None:
    """A DBA's default privileges may have given a recreated view more than it had."""
    present = read_grants(connection, views)
    changes = [("REVOKE {} {} ON {} FROM {}", grant) for grant in present - wanted]
    changes += [
        ("GRANT {} {} ON {} TO {}" + " WITH GRANT OPTION" * grant.grantable, grant)
        for grant in wanted - present
    ]
    for statement, grant in changes:
        connection.execute(
            sql.SQL(statement).format(
                sql.SQL(grant.privilege),
                sql.SQL("({})").format(sql.Identifier(grant.column)) if grant.column else sql.SQL(""),
                sql.Identifier("student_risk", grant.view),
                sql.Identifier(grant.role) if grant.role else sql.SQL("PUBLIC"),
            )
        )
