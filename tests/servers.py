"""Real Postgres servers and databases, for tests and benchmarks."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from scorer.database.cluster import SUPERUSER, Cluster
from scorer.database.connection import connect


def with_parts(url, database=None, user=None, password=None):
    """The URL with another database, or another login."""
    parts = urlsplit(url)
    login, _, address = parts.netloc.rpartition("@")
    query = dict(parse_qsl(parts.query))
    if user is not None:
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        query = {key: value for key, value in query.items() if key not in ("user", "password")}
    path = parts.path if database is None else f"/{database}"
    options = urlencode(query, quote_via=quote, safe="/")
    return f"postgresql://{login}@{address}{path}?{options}".removesuffix("?")


def database_name(url):
    return conninfo_to_dict(url)["dbname"]


@contextmanager
def throwaway_cluster() -> Iterator[Cluster]:
    """A cluster that is not yet started. It is stopped and deleted afterwards."""
    # Root's server runs under another account, which may not be able to enter root's TMPDIR.
    home = Path(tempfile.mkdtemp(prefix="scorer-test-", dir=None if os.geteuid() else "/tmp")).resolve()
    home.chmod(0o711)
    cluster = Cluster(home, durable=False)
    try:
        yield cluster
    finally:
        cluster.stop("immediate")
        shutil.rmtree(cluster.socket_folder, ignore_errors=True)
        shutil.rmtree(home)


def docker_answers():
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        return False
    import docker

    with suppress(docker.errors.DockerException, OSError):
        return docker.from_env(timeout=5).ping()
    return False


@contextmanager
def superuser_url() -> Iterator[str]:
    """SCORER_TEST_DATABASE_URL, else a container where Docker answers, else a throwaway cluster."""
    if url := os.environ.get("SCORER_TEST_DATABASE_URL"):
        yield url
    elif docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        container = PostgresContainer("postgres:15", driver=None, password=secrets.token_hex())
        with container.with_command("postgres -c fsync=off"):
            yield container.get_connection_url()
    else:
        with throwaway_cluster() as cluster:
            cluster.start()
            yield cluster.url("postgres", SUPERUSER)


class Databases:
    """Makes databases for one plain owner, who can create neither roles nor databases."""

    def __init__(self, admin_url):
        self.admin_url = admin_url
        self.owner = f"test_{secrets.token_hex(4)}"
        self.password = secrets.token_hex()
        self.urls = []
        self._execute("CREATE ROLE {} LOGIN PASSWORD {}", sql.Identifier(self.owner), self.password)

    def new(self, copy_of=None, migrated=True):
        """The owner's URL for a new database. Nobody may be connected to the one that is copied."""
        source = copy_of or (self._migrated if migrated else None)
        name = f"{self.owner}_{secrets.token_hex(4)}"
        names = name, self.owner, database_name(source) if source else "template0"
        self._execute("CREATE DATABASE {} OWNER {} TEMPLATE {}", *map(sql.Identifier, names))
        self.urls.append(with_parts(self.admin_url, name, self.owner, self.password))
        return self.urls[-1]

    def drop(self, url):
        self._execute("DROP DATABASE IF EXISTS {} (FORCE)", sql.Identifier(database_name(url)))
        self.urls.remove(url)

    def close(self):
        for url in list(self.urls):
            self.drop(url)
        self._execute("DROP ROLE {}", sql.Identifier(self.owner))

    @cached_property
    def _migrated(self):
        from scorer.database.migrate import migrate

        url = self.new(migrated=False)
        migrate(url)
        return url

    def _execute(self, statement, *parts):
        with connect(self.admin_url) as connection:
            connection.execute(sql.SQL(statement).format(*parts))


@contextmanager
def temporary_databases() -> Iterator[Databases]:
    with superuser_url() as admin_url:
        databases = Databases(admin_url)
        try:
            yield databases
        finally:
            databases.close()
