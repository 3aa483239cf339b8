"""Refreshes the records from the config's sources, at the start of each run."""

from scorer.config import Config
from scorer.database.connection import Connection
from scorer.errors import ScorerError


def refresh_sources(connection: Connection, config: Config) -> None:
    if config.sources:
        raise ScorerError("Sources cannot be read yet.")
