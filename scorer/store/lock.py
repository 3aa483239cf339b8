"""The locks that let one run, erasure or change of champion happen at a time, and one load."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from scorer.errors import RunInProgress
from scorer.store.connection import Connection

RUN_LOCK = int.from_bytes(b"scorer")
# Held by a worker from asking whether a run is owed until that run ends.
WORKER_LOCK = RUN_LOCK + 1
# Long enough for the server to notice that the last holder was killed.
USUAL_WAIT_SECONDS = 3
ORPHANED = "The run was killed or lost its connection."


@contextmanager
def run_lock(
    connection: Connection, wait_seconds: float | None = None, key: int = RUN_LOCK
) -> Iterator[None]:
    """A transaction that holds the lock. A session lock would be shared between PgBouncer's clients."""
    wait_seconds = wait_seconds or USUAL_WAIT_SECONDS
    with connection.transaction():
        connection.execute("SELECT set_config('lock_timeout', %s, true)", [f"{wait_seconds * 1000:.0f}"])
        try:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [key])
        except psycopg.errors.LockNotAvailable:
            raise RunInProgress("Another run is in progress. Try again when it has finished.") from None
        connection.execute(
            """
            SET LOCAL lock_timeout TO DEFAULT;
            -- The transaction is long, and sits idle while models train. Not every version has each limit.
            SELECT set_config(name, '0', true) FROM pg_settings
            WHERE name IN ('idle_in_transaction_session_timeout', 'statement_timeout', 'transaction_timeout');
            -- Frees the lock soon after its holder is killed or its machine vanishes. Windows cannot check.
            SELECT set_config('client_connection_check_interval', '1s', true)
            WHERE version() !~* 'visual c|msvc|mingw|windows';
            SET LOCAL tcp_keepalives_idle = 60;
            SET LOCAL tcp_keepalives_interval = 10
            """
        )
        yield


def run_lock_is_held(connection: Connection) -> bool:
    """Looks without taking it, so that asking never turns a run away."""
    held = connection.execute(
        """
        SELECT FROM pg_locks
        WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = %s
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        """,
        [RUN_LOCK],
    )
    return held.rowcount > 0


def fail_orphans(connection: Connection, cause: str = ORPHANED) -> list[int]:
    """Marks runs that were left `running`, and returns their ids. Only the lock's holder may call it."""
    orphans = connection.execute(
        """
        UPDATE scorer.runs SET status = 'failed', finished_at = now(), error = %s
        WHERE status = 'running' RETURNING run_id
        """,
        [cause],
    )
    return [run_id for (run_id,) in orphans]


def lock_records(connection: Connection) -> None:
    """Makes other loads, merges and erasures wait for this transaction. Readers do not wait."""
    connection.execute("LOCK scorer.students IN SHARE ROW EXCLUSIVE MODE")
