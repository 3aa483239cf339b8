"""Gives a demo a database that holds nothing else."""

from psycopg.types.json import Json

from scorer.config import Config
from scorer.database.connection import Connection


def mark_as_demo(connection: Connection, config: Config) -> None:
    """Later commands find the demo's config here."""
    connection.execute(
        "INSERT INTO scorer.demo (name, config) VALUES (%s, %s)",
        [config.demo, Json(config.model_dump(mode="json"))],
    )
