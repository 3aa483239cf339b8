"""Gives a demo a database that holds nothing else."""

import os

import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql
from psycopg.types.json import Json

from scorer.advising.grants import prefix_in_use, set_up_roles
from scorer.advising.people import reset_password
from scorer.config import Config
from scorer.errors import ScorerError
from scorer.store.cluster import private_database_url
from scorer.store.connection import URL_VARIABLE, Connection, connect
from scorer.store.lock import run_lock
from scorer.store.migrate import migrate

# Neither Postgres's own, nor an extension's, nor the one that holds the schema's revision.
TABLES = """
    SELECT nspname, relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f') AND nspname !~ '^(pg_|information_schema$)'
        AND (nspname, relname) <> ('scorer', 'alembic_version')
        AND NOT EXISTS (
            SELECT FROM pg_depend
            WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
        )
    ORDER BY 1, 2
"""
ADVISERS = "SELECT DISTINCT adviser FROM scorer.advisers ORDER BY adviser LIMIT %s"
MOST_ADVISERS = 100


def prepare_database(config: Config) -> str:
    """The URL of a database that is this demo's and has no records. An earlier demo's are removed."""
    url = os.environ.get(URL_VARIABLE) or private_database_url(f"demo_{config.demo}")
    with connect(url) as connection:
        # Checked first as well, so that a demo never upgrades an institution's schema.
        _refuse_other_records(connection)
        migrate(url)
        with run_lock(connection):
            # Waits for a load that is under way, and holds off the next.
            connection.execute("LOCK scorer.students IN SHARE ROW EXCLUSIVE MODE")
            _refuse_other_records(connection)
            ours = [sql.Identifier(*table) for table in connection.execute(TABLES) if table[0] == "scorer"]
            connection.execute(sql.SQL("TRUNCATE {} RESTART IDENTITY").format(sql.SQL(", ").join(ours)))
            mark_as_demo(connection, config)
    return url


def demo_login(connection: Connection, name: str) -> str:
    """Logins belong to the whole server, so a demo's are named after it and can be nobody else's."""
    database = connection.info.dbname
    return f"{'demo' if database.startswith('demo_') else database[:40]}_{name}"


def with_demo_logins(connection: Connection, advisers: pa.Table) -> pa.Table:
    """The caseloads, with each adviser's name turned into a demo's login."""
    logins = pc.binary_join_element_wise(demo_login(connection, ""), advisers["adviser"], "")
    return advisers.drop_columns("adviser").append_column("adviser", logins)


def make_logins(connection: Connection) -> list[tuple[str, str, str]]:
    """Lets in a registrar, a dean and the advisers. Gives a login of each kind, its password and its use."""
    advisers = [name for (name,) in connection.execute(ADVISERS, [MOST_ADVISERS])]
    people = {
        "registrar": ([demo_login(connection, "office")], "every student"),
        "adviser": (advisers, "one adviser's students"),
        "bi": ([demo_login(connection, "dean")], "summaries alone"),
    }
    set_up_roles(
        connection, prefix_in_use(connection), {role: logins for role, (logins, _) in people.items()}
    )
    return [
        (logins[0], reset_password(connection, logins[0]), sees) for logins, sees in people.values() if logins
    ]


def mark_as_demo(connection: Connection, config: Config) -> None:
    """Later commands find the demo's config here."""
    connection.execute(
        "INSERT INTO scorer.demo (name, config) VALUES (%s, %s)",
        [config.demo, Json(config.model_dump(mode="json"))],
    )


def _refuse_other_records(connection: Connection) -> None:
    def has_rows(table: tuple[str, str]) -> bool:
        query = sql.SQL("SELECT FROM {} LIMIT 1").format(sql.Identifier(*table))
        return bool(connection.execute(query).rowcount)

    tables = connection.execute(TABLES).fetchall()
    if ("scorer", "demo") in tables and has_rows(("scorer", "demo")):
        return
    for schema, name in tables:
        if schema != "scorer" or has_rows((schema, name)):
            raise ScorerError(
                f"The database in {URL_VARIABLE} is not empty (see table {schema}.{name}), and a demo never "
                "shares one with other records. Nothing was changed. Point the variable at an empty "
                "database, or unset it to use the private cluster."
            )
