"""The private Postgres cluster, used when no other database is named."""

import fcntl
import hashlib
import os
import pwd
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs
import psycopg
from psycopg import pq, sql

from scorer.errors import ScorerError
from scorer.store.binaries import server_programs

HOME_VARIABLE = "SCORER_HOME"
APPLICATION = "student-risk-scorer"
OWNER = "scorer"
SUPERUSER = "postgres"
SOCKET_PORT = 5432
# macOS's limit. Linux allows 107.
SOCKET_PATH_BYTES = 103
WAIT_SECONDS = 300

LOGIN_RULES = f"""\
local all {OWNER},{SUPERUSER} peer map=owner
local all all scram-sha-256
host all all 127.0.0.1/32 scram-sha-256
"""

SETTINGS = """
shared_buffers = 256MB
work_mem = 32MB
maintenance_work_mem = 256MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
# A failed statement and its detail can quote a student's row.
log_error_verbosity = terse
log_min_error_statement = panic
log_checkpoints = off
include 'socket.conf'
include_if_exists 'tcp.conf'
"""


def server_account() -> pwd.struct_passwd:
    """Postgres refuses to run as root."""
    try:
        return pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("postgres")
    except KeyError:
        raise ScorerError(
            "The private cluster needs a named account to run under. As root, install the system's Postgres "
            "package, which adds one, or run `useradd --system postgres`. "
            "Or set SCORER_DATABASE_URL to a server that you have."
        ) from None


def make_private_folder(path: Path) -> None:
    """A folder that only the server's account can enter. One that someone else made is refused."""
    account = server_account()
    path.mkdir(mode=0o700, exist_ok=True)
    if path.lstat().st_uid not in (account.pw_uid, os.geteuid()):
        raise ScorerError(f"{path} belongs to another user. Set {HOME_VARIABLE} to a folder of your own.")
    os.lchown(path, account.pw_uid, -1)


@dataclass(frozen=True)
class Cluster:
    home: Path
    # False for a throwaway cluster, which need not survive a power cut.
    durable: bool = True

    @property
    def folder(self) -> Path:
        return self.home / "cluster"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def socket_folder(self) -> Path:
        path = os.fsencode(self.folder)
        # To Postgres, a comma separates two folders.
        if len(path) + len("/.s.PGSQL.65535") <= SOCKET_PATH_BYTES and b"," not in path:
            return self.folder
        return Path("/tmp", f"scorer-{hashlib.sha256(path).hexdigest()[:16]}")

    def url(self, database: str, user: str = OWNER) -> str:
        host = quote(str(self.socket_folder))
        return f"postgresql://{user}@:{SOCKET_PORT}/{quote(database, safe='')}?host={host}"

    def exists(self) -> bool:
        return self.data.exists()

    def is_ready(self) -> bool:
        return self._ping() == pq.Ping.OK

    def tcp_port(self) -> int | None:
        settings = self.data / "tcp.conf"
        return int(settings.read_text().split()[-1]) if settings.exists() else None

    def start(self) -> None:
        """Creates the cluster if it is missing, and returns once it accepts connections."""
        if self.socket_folder != self.folder:
            make_private_folder(self.socket_folder)
        if not self.is_ready():
            with self._exclusive():
                self._start()

    def stop(self, mode: str = "fast") -> None:
        if self.exists():
            with self._exclusive():
                self._stop(mode)

    def listen(self, port: int | None) -> None:
        """Opens a TCP port on loopback from now on, or closes it. A change restarts the server."""
        self.start()
        with self._exclusive():
            before = self.tcp_port()
            if port != before:
                try:
                    self._restart_on(port)
                except ScorerError:
                    self._restart_on(before)
                    raise

    def database_url(self, name: str) -> str:
        """Starts the cluster and creates the database, where either is needed."""
        self.start()
        with self._superuser() as connection:
            exists = "SELECT FROM pg_database WHERE datname = %s"
            if not connection.execute(exists, [name]).rowcount:
                with self._exclusive():
                    if not connection.execute(exists, [name]).rowcount:
                        create = sql.SQL("CREATE DATABASE {} OWNER {}")
                        connection.execute(create.format(sql.Identifier(name), sql.Identifier(OWNER)))
        return self.url(name)

    def drop_database(self, name: str) -> None:
        self.start()
        with self._superuser() as connection:
            connection.execute(sql.SQL("DROP DATABASE IF EXISTS {} (FORCE)").format(sql.Identifier(name)))

    def _superuser(self) -> psycopg.Connection:
        return psycopg.connect(self.url("postgres", SUPERUSER), autocommit=True)

    def _ping(self) -> int:
        return pq.PGconn.ping(self.url("postgres", SUPERUSER).encode())

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        # The folders made here must let the server's account through. Existing ones are left as they are.
        for path in reversed([self.home, *self.home.parents]):
            if not path.exists():
                path.mkdir(exist_ok=True)
                path.chmod(0o755)
        make_private_folder(self.folder)
        with (self.folder / "control.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _run(
        self, program: str, *arguments: str | Path, script: str = "", keep: tuple[int, ...] = ()
    ) -> None:
        account = server_account()
        as_root = os.geteuid() == 0
        version = int((self.data / "PG_VERSION").read_text()) if self.exists() else None
        done = subprocess.run(
            [server_programs(version) / program, *arguments],
            input=script,
            capture_output=True,
            text=True,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C"},
            user=account.pw_uid if as_root else None,
            group=account.pw_gid if as_root else None,
            extra_groups=[] if as_root else None,
            pass_fds=keep,
            start_new_session=True,
        )
        if done.returncode == 0:
            return
        lines = [f"The private cluster's {program} failed: {done.stderr.strip()}"]
        if self.log.exists():
            lines += [f"{self.log} ends:", *self.log.read_text(errors="replace").splitlines()[-5:]]
        if as_root and "Permission denied" in done.stderr:
            lines.append(
                f"For root, the server runs as {account.pw_name}, who must be able to reach {self.home}. "
                f"Unset {HOME_VARIABLE}, or choose a folder such as /var/lib/{APPLICATION}."
            )
        raise ScorerError("\n".join(lines))

    def _create(self) -> None:
        """Built under another name, so that an interrupted attempt is never taken for a cluster."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = [f"--username={SUPERUSER}", "--encoding=UTF8", f"--locale={locale}", "--auth=reject"]
        self._run("initdb", draft, *options, *([] if self.durable else ["--no-sync"]))
        owner = f"CREATE ROLE {OWNER} LOGIN CREATEDB CREATEROLE\n"
        self._run("postgres", "--single", "-D", draft, "-c", "exit_on_error=on", "postgres", script=owner)
        (draft / "pg_hba.conf").write_text(LOGIN_RULES)
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write(SETTINGS if self.durable else SETTINGS + "fsync = off\nfull_page_writes = off\n")
        draft.rename(self.data)

    def _write(self, name: str, text: str) -> None:
        (self.data / name).write_text(text)
        os.lchown(self.data / name, server_account().pw_uid, -1)

    def _start(self) -> None:
        if not self.exists():
            self._create()
        deadline = time.monotonic() + WAIT_SECONDS
        while (state := self._ping()) != pq.Ping.OK:
            if state == pq.Ping.NO_RESPONSE and self._launch():
                return
            if time.monotonic() > deadline:
                raise ScorerError(f"The private cluster is running but does not answer. See {self.log}.")
            time.sleep(0.1)

    def _launch(self) -> bool:
        """False while any process of the last server lives.

        They all inherit a lock, which tells this surely. After a reboot, the pid file may name a stranger.
        """
        with (self.folder / "server.lock").open("a") as alive:
            try:
                fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            make_private_folder(self.socket_folder)
            for stale in (self.data / "postmaster.pid", *self.socket_folder.glob(".s.PGSQL.*")):
                stale.unlink(missing_ok=True)
            if (port := self.tcp_port()) not in (None, SOCKET_PORT):
                # The socket is named after the port. The link keeps the URL the same.
                (self.socket_folder / f".s.PGSQL.{SOCKET_PORT}").symlink_to(f".s.PGSQL.{port}")
            user = pwd.getpwuid(os.geteuid()).pw_name
            self._write("pg_ident.conf", f'owner "{user}" {OWNER}\nowner "{user}" {SUPERUSER}\n')
            socket = str(self.socket_folder).replace("\\", "\\\\").replace("'", "''")
            self._write(
                "socket.conf",
                f"listen_addresses = ''\nport = {SOCKET_PORT}\nunix_socket_directories = '{socket}'\n",
            )
            options = ("-D", self.data, "-l", self.log, "-t", str(WAIT_SECONDS))
            self._run("pg_ctl", "start", *options, keep=(alive.fileno(),))
        return True

    def _stop(self, mode: str) -> None:
        if self._ping() != pq.Ping.NO_RESPONSE:
            self._run("pg_ctl", "stop", "-D", self.data, "-m", mode, "-t", str(WAIT_SECONDS))

    def _restart_on(self, port: int | None) -> None:
        self._stop("fast")
        if port:
            self._write("tcp.conf", f"listen_addresses = '127.0.0.1'\nport = {port}\n")
        else:
            (self.data / "tcp.conf").unlink(missing_ok=True)
        self._start()


def private_cluster() -> Cluster:
    """Root's is in a system folder, since the server's account cannot enter root's home."""
    default = platformdirs.user_data_path(APPLICATION) if os.geteuid() else Path("/var/lib", APPLICATION)
    return Cluster(Path(os.environ.get(HOME_VARIABLE) or default).expanduser().resolve())


def private_database_url(name: str) -> str:
    return private_cluster().database_url(name)
