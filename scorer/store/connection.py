"""Finds the database and connects to it."""

import os
import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from scorer.errors import ScorerError
from scorer.resources import resource_folder
from scorer.store.cluster import private_cluster, private_database_url

URL_VARIABLE = "SCORER_DATABASE_URL"
# Seconds. Keepalives stop a firewall from dropping a run's connection while it sits idle.
PATIENCE: dict[str, Any] = {"connect_timeout": 15, "keepalives_idle": 60, "keepalives_interval": 10}
# An unencoded @ or / in the password, part of which libpq would look up and quote as the host or port.
STRAY_AT_SIGN = re.compile(r"\w+://[^?@/]*[@/][^?]*@")
UNREADABLE_URL = (
    "The database URL cannot be read. Write it as postgresql://user:password@host:5432/database, "
    "with any @, /, % or space in the password percent-encoded."
)

Connection = psycopg.Connection[Any]


def database_url(given: str | None = None) -> str:
    """The URL that is given, else the one in the environment, else that of a private database.

    Where the database is in the private cluster, this starts the cluster. Connecting never does.
    """
    url = given or os.environ.get(URL_VARIABLE)
    if not url:
        return private_database_url("scorer")
    # A saved URL of the private cluster still works after a reboot.
    cluster = private_cluster()
    if connection_parameters(url).get("host") == str(cluster.socket_folder) and cluster.exists():
        cluster.start()
    return url


def connection_parameters(url: str) -> dict[str, Any]:
    """libpq's settings, from any of the usual forms of URL."""
    libpq_url = re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)
    if not STRAY_AT_SIGN.match(libpq_url):
        # libpq's own message quotes the URL, password and all.
        with suppress(psycopg.ProgrammingError):
            return conninfo_to_dict(libpq_url)
    raise ScorerError(UNREADABLE_URL)


def connect(url: str, **overrides: Any) -> Connection:
    """An autocommit connection: group statements with `connection.transaction()`."""
    defaults = PATIENCE | {"fallback_application_name": "scorer"}
    parameters: dict[str, Any] = (
        defaults | connection_parameters(url) | {"client_encoding": "utf8"} | overrides
    )
    try:
        # Prepared statements do not survive PgBouncer's transaction mode.
        return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
    except psycopg.ProgrammingError:
        raise ScorerError(UNREADABLE_URL) from None
    except psycopg.OperationalError as error:
        raise ScorerError(f"Cannot connect to the database: {str(error).strip()}") from None


def newest_revision() -> str:
    """Read from the migrations' file names, since importing Alembic would slow every command."""
    return max(path.name[:4] for path in (resource_folder("migrations") / "versions").glob("[0-9]*.py"))


def installed_revision(connection: Connection) -> str | None:
    """Refuses one that this release does not know."""
    if connection.execute("SELECT to_regclass('scorer.alembic_version')").fetchone() == (None,):
        return None
    [(found,)] = connection.execute("SELECT max(version_num) FROM scorer.alembic_version").fetchall()
    if found is not None and found > newest_revision():
        raise ScorerError(f"The database's schema ({found}) is from a newer release. Upgrade scorer.")
    return found


def open_database(url: str | None = None) -> Connection:
    """Connects as the owner, and refuses a schema that is not this release's."""
    connection = connect(url or database_url())
    try:
        if (found := installed_revision(connection)) != newest_revision():
            state = "has no schema yet" if found is None else f"has an outdated schema ({found})"
            raise ScorerError(f"The database {state}. Run `scorer migrate`.")
    except BaseException:
        connection.close()
        raise
    return connection


def open_as_reader(url: str | None = None) -> Connection:
    """Connects as the owner, or as a registrar or adviser, whose login cannot read the schema's version."""
    try:
        return open_database(url)
    except psycopg.errors.InsufficientPrivilege:
        return connect(url or database_url())
