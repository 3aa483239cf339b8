"""The private cluster."""

import os
import signal
import socket
import subprocess
import time

import psycopg
import pytest
import sqlalchemy as sa

from scorer.errors import ScorerError
from scorer.store.binaries import server_programs
from scorer.store.cluster import Cluster, server_account
from scorer.store.connection import connect, database_url
from tests.commands import Cli
from tests.servers import free_port, throwaway_cluster


@pytest.fixture(scope="module")
def running():
    with throwaway_cluster() as cluster:
        with connect(cluster.database_url("scorer")) as connection:
            connection.execute("CREATE ROLE alice LOGIN PASSWORD 'right'")
        yield cluster


def value(url, query, **login):
    with connect(url, **login) as connection:
        return connection.execute(query).fetchone()[0]


def test_the_owner_is_no_superuser_and_text_is_unicode(running):
    url = running.url("scorer")
    assert value(url, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user") is False
    assert value(url, "SELECT lower('ÉVORA')") == "évora"


def test_other_logins_need_their_password(running):
    url = running.url("scorer")
    assert value(url, "SELECT current_user", user="alice", password="right") == "alice"
    for password in ("wrong", ""):
        with pytest.raises(ScorerError, match="password"):
            connect(url, user="alice", password=password)


def test_it_is_private_by_default(running):
    assert value(running.url("scorer"), "SHOW listen_addresses") == ""
    assert running.socket_folder.stat().st_mode & 0o077 == 0


def test_the_url_suits_psql_and_sqlalchemy(running):
    url = running.url("scorer")
    psql = [server_programs() / "psql", url, "-XAtc", "SELECT current_database()"]
    assert subprocess.check_output(psql, text=True, env={"PGPORT": "1"}) == "scorer\n"
    assert sa.make_url(url).query["host"] == str(running.socket_folder)


def test_the_servers_log_holds_no_values(running):
    with connect(running.url("scorer")) as connection, pytest.raises(psycopg.errors.UniqueViolation):
        connection.execute("CREATE TEMP TABLE t (id text UNIQUE); INSERT INTO t VALUES ('S042'), ('S042')")
    assert "duplicate key" in running.log.read_text()
    assert "S042" not in running.log.read_text()


def test_a_database_in_use_can_be_dropped(running):
    with connect(running.database_url("a demo")) as connection:
        connection.execute("CREATE TABLE kept ()")
        running.drop_database("a demo")
    assert value(running.database_url("a demo"), "SELECT to_regclass('kept')") is None


def test_tcp_is_opt_in_and_needs_a_password(running, tmp_path):
    cli = Cli(None, tmp_path, {"SCORER_HOME": str(running.home)})
    saved, port = cli.ok("cluster", "url").strip(), free_port()
    cli.ok("cluster", "start", "--port", port)
    assert value(f"postgresql://alice:right@127.0.0.1:{port}/scorer", "SELECT 1") == 1
    for owner in ("scorer", "postgres"):
        with pytest.raises(ScorerError, match="password"):
            connect(f"postgresql://{owner}:guess@127.0.0.1:{port}/scorer")
    assert value(saved, "SHOW listen_addresses") == "127.0.0.1"
    cli.ok("cluster", "start", "--port", 0)
    assert value(saved, "SHOW listen_addresses") == ""


def test_a_busy_port_leaves_the_cluster_as_it_was(running):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(ScorerError, match="already in use"):
        running.listen(busy.getsockname()[1])
    assert running.is_ready()
    assert running.tcp_port() is None


def test_a_saved_url_works_after_a_crash_whose_pid_was_reused(running, monkeypatch):
    monkeypatch.setenv("SCORER_HOME", str(running.home))
    pid_file = running.data / "postmaster.pid"
    pid, rest = pid_file.read_text().split("\n", 1)
    os.kill(int(pid), signal.SIGKILL)
    while running.is_ready():
        time.sleep(0.01)
    account = None if os.geteuid() else server_account().pw_uid
    with subprocess.Popen(["sleep", "60"], user=account) as stranger:
        try:
            pid_file.write_text(f"{stranger.pid}\n{rest}")
            running.stop()
            with pytest.raises(ScorerError, match="Cannot connect"):
                connect(running.url("scorer"))
            saved = database_url(running.url("scorer"))
            assert value(saved, "SELECT count(*) FROM pg_roles WHERE rolname = 'alice'") == 1
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_several_processes_can_create_it_at_once(cluster, tmp_path):
    processes = [Cli(None, tmp_path).start("cluster", "url") for _ in range(3)]
    assert {process.communicate() for process in processes} == {(cluster.url("scorer") + "\n", "")}


def test_a_long_and_awkward_folder_name_works(cluster):
    deep = Cluster(cluster.home / "Zoë's 100% data, & more" / ("x" * 110), durable=False)
    try:
        assert value(deep.database_url("scorer"), "SELECT 1") == 1
        assert deep.socket_folder.stat().st_mode & 0o077 == 0
    finally:
        deep.stop()
        deep.socket_folder.rmdir()


def test_data_from_a_missing_version_is_refused_and_kept(cluster):
    cluster.data.mkdir(parents=True)
    (cluster.data / "PG_VERSION").write_text("99\n")
    with pytest.raises(ScorerError, match="needs Postgres 99"):
        cluster.start()
    assert cluster.exists()
