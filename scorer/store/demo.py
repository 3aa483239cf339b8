"""Keeps a demo's records and an institution's out of each other's database."""

import os
from typing import Any

from scorer.errors import ScorerError
from scorer.store.connection import URL_VARIABLE, Connection, database_url, open_database


def demo_name(connection: Connection) -> str | None:
    row = connection.execute("SELECT name FROM scorer.demo").fetchone()
    return row[0] if row else None


def check_same_origin(connection: Connection, config_demo: str | None) -> None:
    """Refuses a config and a database that are not both an institution's, or both the same demo's."""
    held = demo_name(connection)
    if held == config_demo:
        return
    if held:
        raise ScorerError(
            f"This database holds the {held} demo, which never shares a database with other records. "
            f"Unset {URL_VARIABLE}, or point it at another database."
        )
    raise ScorerError(f"The config belongs to the {config_demo} demo, and this database does not.")


def stored_demo_config(url: str | None) -> dict[str, Any] | None:
    """The config of the demo in the database that this URL or the environment names, if it holds one."""
    if not (url or os.environ.get(URL_VARIABLE)):
        return None
    with open_database(database_url(url)) as connection:
        row = connection.execute("SELECT config FROM scorer.demo").fetchone()
    return row[0] if row else None
