"""The run's lock."""

import pytest

from scorer.errors import RunInProgress
from scorer.store.connection import connect
from scorer.store.lock import run_lock, run_lock_is_held


def check_one_holder(url):
    with connect(url) as first, connect(url) as second:
        with run_lock(first):
            assert run_lock_is_held(second)
            with pytest.raises(RunInProgress), run_lock(second, wait_seconds=0.05):
                pass
        assert not run_lock_is_held(second)
        with run_lock(second, wait_seconds=0.05):
            assert run_lock_is_held(first)


def test_the_lock_has_one_holder(database_url):
    check_one_holder(database_url)


def test_the_lock_has_one_holder_behind_pgbouncer(database_url, pooled):
    with pooled(database_url) as url:
        check_one_holder(url)


def test_each_database_has_its_own_lock(connection, empty_url):
    with run_lock(connection), connect(empty_url) as other:
        assert not run_lock_is_held(other)


def test_a_servers_time_limits_do_not_end_a_run(connection):
    connection.execute("SET idle_in_transaction_session_timeout = '50ms'; SET statement_timeout = '1min'")
    with run_lock(connection):
        for limit in ("idle_in_transaction_session_timeout", "statement_timeout"):
            assert connection.execute("SELECT current_setting(%s)", [limit]).fetchone() == ("0",)
