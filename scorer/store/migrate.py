"""Creates, upgrades and downgrades the schema."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config as AlembicConfig

from scorer.errors import ScorerError
from scorer.resources import resource_folder
from scorer.store.binaries import OLDEST_VERSION
from scorer.store.connection import Connection, connect, installed_revision
from scorer.store.lock import run_lock
from scorer.store.views import drop_views, views_dropped

# Long enough for another `migrate` to finish.
WAIT_SECONDS = 30


def check_server(connection: Connection) -> None:
    if (version := connection.info.server_version // 10_000) < OLDEST_VERSION:
        raise ScorerError(f"The server is Postgres {version}. Use Postgres {OLDEST_VERSION} or newer.")
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise ScorerError(
            f"The database's encoding is {encoding}, which cannot hold every student's name. "
            "Create one with `createdb --encoding UTF8 --template template0`."
        )


@contextmanager
def alembic_session(url: str) -> Iterator[AlembicConfig]:
    """Alembic's settings, in one transaction that holds the run's lock.

    Alembic is handed a connection, since a % in a URL breaks it.
    """
    with connect(url) as session:
        check_server(session)
        engine = sa.create_engine("postgresql+psycopg://", creator=lambda: session, poolclass=sa.NullPool)
        with engine.begin() as connection, run_lock(session, WAIT_SECONDS):
            settings = AlembicConfig(attributes={"connection": connection, "session": session})
            settings.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
            try:
                yield settings
            except sa.exc.DBAPIError as error:
                raise error.orig or error from None


def migrate(url: str) -> None:
    """Brings the tables and views up to date, all or nothing."""
    with alembic_session(url) as settings:
        session = settings.attributes["session"]
        # Refuses a newer release's schema.
        installed_revision(session)
        with views_dropped(session):
            command.upgrade(settings, "head")


def downgrade(url: str, revision: str) -> None:
    """Undoes migrations, and loses what they hold. The earlier release's `migrate` restores its views."""
    with alembic_session(url) as settings:
        if kept := drop_views(settings.attributes["session"]):
            raise ScorerError(f"First drop your own views that read {', '.join(kept)}.")
        command.downgrade(settings, revision)
