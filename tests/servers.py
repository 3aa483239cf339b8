"""Real Postgres servers and databases, for tests and benchmarks."""

import hashlib
import hmac
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from psycopg import pq, sql
from psycopg.conninfo import conninfo_to_dict

from scorer.store.cluster import SUPERUSER, Cluster, server_account
from scorer.store.connection import connect

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
# Each database is hundreds of files, which a disk takes far longer to copy and delete.
MEMORY = "/dev/shm"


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _has_room(folder):
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 8 << 30


@contextmanager
def throwaway_cluster() -> Iterator[Cluster]:
    """A cluster that is not yet started. It is stopped and deleted afterwards."""
    # Root's server runs under another account, which may not be able to enter root's TMPDIR.
    parent = MEMORY if _has_room(MEMORY) else None if os.geteuid() else "/tmp"
    home = Path(tempfile.mkdtemp(prefix="scorer-test-", dir=parent)).resolve()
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


def quick_verifier(password):
    """As Postgres stores a password, but hashed once and not 4,096 times, which each connection repeats."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    client, server = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    parts = (b64encode(part).decode() for part in (salt, hashlib.sha256(client).digest(), server))
    return "SCRAM-SHA-256$1:{}${}:{}".format(*parts)


class Databases:
    """Makes databases for one plain owner, who can create neither roles nor databases."""

    def __init__(self, admin_url):
        self.admin_url = admin_url
        self.owner = f"test_{secrets.token_hex(4)}"
        self.password = secrets.token_hex()
        self.urls = []
        self._execute(
            "CREATE ROLE {} LOGIN PASSWORD {}", sql.Identifier(self.owner), quick_verifier(self.password)
        )

    def new(self, copy_of=None, migrated=True):
        """The owner's URL for a new database. Nobody may be connected to the one that is copied."""
        source = copy_of or (self._migrated if migrated else None)
        name = f"{self.owner}_{secrets.token_hex(4)}"
        names = name, self.owner, database_name(source) if source else "template0"
        self._execute(
            "CREATE DATABASE {} OWNER {} TEMPLATE {} STRATEGY FILE_COPY", *map(sql.Identifier, names)
        )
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
        from scorer.store.migrate import migrate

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
            # Any other server is about to be thrown away whole.
            if os.environ.get("SCORER_TEST_DATABASE_URL"):
                databases.close()


def wait_until(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s"
        time.sleep(0.02)
    return value


def is_blocked(connection):
    """Whether some session of this database is waiting for a lock."""
    return connection.execute("""
        SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE NOT granted AND datname = current_database()
    """).rowcount


@contextmanager
def behind_pgbouncer(url, people=(), forced=False) -> Iterator[str]:
    """The same database and login, through a pool in transaction mode.

    `people` are further logins with their passwords. A `forced` pool connects them all as the URL's.
    """
    target, port = conninfo_to_dict(url), free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        logins = [(target["user"], target["password"]), *people]
        (folder / "users").write_text("".join(f'"{user}" "{password}"\n' for user, password in logins))
        server = f"host={target['host']} port={target.get('port', 5432)}" + f" user={target['user']}" * forced
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n{target['dbname']} = {server}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"pool_mode = transaction\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
            "server_login_retry = 1\n"
        )
        # Like Postgres, it refuses to run as root.
        account = None if os.geteuid() else server_account().pw_uid
        if account:
            shutil.chown(folder, account)
        pooled = f"postgresql://{target['user']}:{target['password']}@127.0.0.1:{port}/{target['dbname']}"
        with subprocess.Popen([PGBOUNCER, "--quiet", folder / "pgbouncer.ini"], user=account) as process:
            try:
                wait_until(lambda: pq.PGconn.ping(pooled.encode()) == pq.Ping.OK, 20)
                yield pooled
            finally:
                process.kill()
