"""Rebuilds the views and functions from sql/views, keeping grants and users' own dependent views.

The files run in the order of their names. Readers' views are written `CREATE OR REPLACE VIEW student_risk.x`
after a line such as `-- Readers: staff, who may insert (note)`, and described with `scorer.describe`.
A view of students is followed by a call to `scorer.keep_to_caseload`: see sql/views/30_scope.sql.
Views and routines in schema `scorer` are the service's own.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import psycopg
from psycopg import sql

from scorer.errors import ScorerError
from scorer.resources import resource_folder
from scorer.store.connection import Connection

if TYPE_CHECKING:
    import pandas as pd

READERS_VIEW = re.compile(
    r"(?:-- Readers: (\w+)(?:, who may insert \((.+)\))?\n)?CREATE OR REPLACE VIEW student_risk\.(\w+)"
)
# The roles that each word for a view's readers stands for.
READERS = {
    "everybody": ("registrar", "adviser", "bi"),
    "staff": ("registrar", "adviser"),
    "registrars": ("registrar",),
}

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

COLUMNS = """
    SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = to_regnamespace('student_risk')
"""

# Those that only read.
VIEWS_FUNCTIONS = """
    SELECT oid::regprocedure::text FROM pg_proc
    WHERE pronamespace = to_regnamespace('scorer') AND provolatile <> 'v'
"""


class Grant(NamedTuple):
    """One privilege on a view, or on one of its columns."""

    view: str
    column: str | None
    privilege: str
    # None for PUBLIC.
    role: str | None
    grantable: bool

    def statement(self, revoke: bool = False) -> sql.Composed:
        """The SQL that gives it, or takes it away."""
        giving = "GRANT {} ON {} TO {}" + " WITH GRANT OPTION" * self.grantable
        columns = sql.SQL(" ({})").format(sql.Identifier(self.column)) if self.column else sql.SQL("")
        return sql.SQL("REVOKE {} ON {} FROM {}" if revoke else giving).format(
            sql.SQL(self.privilege) + columns,
            sql.Identifier("student_risk", self.view),
            sql.Identifier(self.role) if self.role else sql.SQL("PUBLIC"),
        )


class View(NamedTuple):
    """One of the readers' views, as its file declares it."""

    name: str
    # A key of READERS. Empty for a view that only the owner reads.
    readers: str
    insertable: list[str]

    def grants(self, role: str) -> set[Grant]:
        """What one of its readers' roles gets."""
        inserts = {Grant(self.name, column, "INSERT", role, False) for column in self.insertable}
        return {Grant(self.name, None, "SELECT", role, False), *inserts}


def declared_views() -> list[View]:
    """The readers' views that this release has."""
    found = (match for script in scripts() for match in READERS_VIEW.findall(script))
    return [View(name, readers, re.findall(r"\w+", columns)) for readers, columns, name in found]


def defined_views() -> list[str]:
    """The names of the readers' views that this release has."""
    return [view.name for view in declared_views()]


def read_view(connection: Connection, name: str) -> "pd.DataFrame":
    """All of one of the readers' views. Numbers and flags keep their type where some are NULL."""
    import pandas as pd
    import pyarrow as pa

    from scorer.config.spelling import suggestion
    from scorer.store.bulk import copy_out

    view = name.removeprefix("student_risk.")
    if view not in defined_views():
        raise ScorerError(f"There is no view {name!r}. {suggestion(view, defined_views())}")
    types = {"bool": pa.bool_(), "date": pa.date32(), "timestamptz": pa.timestamp("us", "UTC")}
    types |= dict.fromkeys(("int2", "int4", "int8"), pa.int64()) | dict.fromkeys(
        ("float4", "float8", "numeric"), pa.float64()
    )
    everything = sql.SQL("SELECT * FROM {}").format(sql.Identifier("student_risk", view))
    try:
        with connection.transaction():
            connection.execute("SET LOCAL datestyle = ISO; SET LOCAL timezone = UTC")
            columns = connection.execute(everything + sql.SQL(" LIMIT 0")).description or ()
            rows = copy_out(
                connection,
                everything,
                {each.name: types.get(each.type_display, pa.string()) for each in columns},
            )
    except psycopg.errors.InsufficientPrivilege:
        raise ScorerError(f"The login {connection.info.user} may not read {view}.") from None
    return rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get)


def scripts() -> list[str]:
    return [path.read_text("utf-8") for path in sorted((resource_folder("sql") / "views").glob("*.sql"))]


def rebuild_views(connection: Connection) -> None:
    with views_dropped(connection):
        pass


@contextmanager
def views_dropped(connection: Connection) -> Iterator[None]:
    """One transaction in which no view stops a table from being altered. It ends by rebuilding them."""
    with connection.transaction():
        names = [name for _, name, _ in our_views(connection, "student_risk")]
        before = read_grants(connection, names)
        columns = set(connection.execute(COLUMNS).fetchall())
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
        # A view calls its functions with the reader's rights.
        for (function,) in connection.execute(VIEWS_FUNCTIONS).fetchall():
            connection.execute(sql.SQL("GRANT EXECUTE ON FUNCTION {} TO PUBLIC").format(sql.SQL(function)))
        restore_grants(connection, defined_views(), before | inherited_grants(before, columns))


def drop_views(connection: Connection) -> list[str]:
    """Returns the views that users' own objects depend on, which stay, with their columns and no rows."""
    views = our_views(connection, "student_risk") + our_views(connection, "scorer")
    for schema, name, columns in views:
        hollow = sql.SQL("CREATE OR REPLACE VIEW {} AS {} WHERE false")
        connection.execute(hollow.format(sql.Identifier(schema, name), sql.SQL(columns)))
        connection.execute(sql.SQL("DROP RULE IF EXISTS add_row ON {}").format(sql.Identifier(schema, name)))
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
    for grant in present - wanted:
        connection.execute(grant.statement(revoke=True))
    for grant in wanted - present:
        connection.execute(grant.statement())


def inherited_grants(before: set[Grant], columns: set[tuple[str, str]]) -> set[Grant]:
    """A role that read every view meant for some readers gets what an upgrade adds for those readers."""
    old_views, views = {view for view, _ in columns}, declared_views()
    inherited: set[Grant] = set()
    for role, readers in product({grant.role for grant in before if grant.role}, READERS):
        theirs = [view for view in views if view.readers == readers]
        old = {view.name for view in theirs} & old_views
        if old and old <= {
            each.view for each in before if (each.role, each.privilege, each.column) == (role, "SELECT", None)
        }:
            inherited |= {
                grant
                for view in theirs
                for grant in view.grants(role)
                if grant.view not in old_views or (grant.column and (grant.view, grant.column) not in columns)
            }
    return inherited
