"""COPY between Postgres and Arrow."""

import psycopg
import pyarrow as pa
import pytest
from psycopg import sql

from scorer.store import bulk

NUMBER = {"number": pa.int64()}


def test_rows_come_whole_and_in_order_across_blocks(connection, monkeypatch):
    monkeypatch.setattr(bulk, "BLOCK_BYTES", 1000)
    query = sql.SQL("SELECT n, repeat(E'é\\n\"', n % 3) FROM generate_series(1, 5000) AS n")
    rows = bulk.copy_out(connection, query, NUMBER | {"text": pa.string()})
    assert rows.to_pylist() == [{"number": n, "text": 'é\n"' * (n % 3)} for n in range(1, 5001)]


def test_a_failure_after_the_first_rows_is_raised_and_leaves_the_connection_usable(connection):
    with pytest.raises(psycopg.errors.DivisionByZero):
        bulk.copy_out(connection, sql.SQL("SELECT 1 / (5000 - generate_series(1, 5000))"), NUMBER)
    assert bulk.copy_out(connection, sql.SQL("SELECT 1 WHERE false"), NUMBER).num_rows == 0


def test_a_connection_lost_after_the_first_rows_is_raised(connection):
    query = """
        SELECT CASE WHEN n = 5000 THEN pg_terminate_backend(pg_backend_pid())::int ELSE n END
        FROM generate_series(1, 9000) AS n
    """
    with pytest.raises(psycopg.OperationalError):
        bulk.copy_out(connection, sql.SQL(query), NUMBER)
