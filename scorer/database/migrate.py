"""Creates, upgrades and downgrades the schema."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config as AlembicConfig

from scorer.database.connection import connect
from scorer.resources import resource_folder


@contextmanager
def alembic_session(url: str) -> Iterator[AlembicConfig]:
    """Alembic's settings, around one transaction. It gets a connection, since a % in a URL breaks it."""
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: connect(url), poolclass=sa.NullPool
    ).execution_options(isolation_level="READ COMMITTED")
    with engine.begin() as connection:
        settings = AlembicConfig(attributes={"connection": connection})
        settings.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
        yield settings


def migrate(url: str) -> None:
    with alembic_session(url) as settings:
        command.upgrade(settings, "head")
