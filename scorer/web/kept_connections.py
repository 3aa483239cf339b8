"""Keeps the latest readers' connections between their requests.

A new Postgres process spends a third of a large page's time on filling its caches.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from scorer.store.connection import Connection
from scorer.store.queries import query

MOST_KEPT = 12

# By the database and login, from the longest idle.
_idle: dict[str, Connection] = {}
_lock = threading.Lock()


@contextmanager
def kept_in_place_of(new: Connection) -> Iterator[Connection]:
    """The same login's last connection if it still works, or else the new one.

    A request still opens a new one first, so a login that the server now turns away never gets this far.
    """
    key = new.info.dsn
    with _lock:
        kept = _idle.pop(key, None)
    connection, spare = (kept, new) if kept and _works(kept) else (new, kept)
    if spare:
        spare.close()
    may_keep = False
    try:
        [(may_keep,)] = connection.execute(query("people.unlimited"))
        yield connection
    finally:
        if may_keep and not connection.closed:
            _keep(key, connection)
        else:
            connection.close()


def _works(connection: Connection) -> bool:
    """Not if the server has restarted since, or the login has been dropped and made again."""
    try:
        connection.execute("SELECT session_user")
    except psycopg.Error:
        return False
    return True


def _keep(key: str, connection: Connection) -> None:
    with _lock:
        if _idle.setdefault(key, connection) is not connection:
            connection.close()
        if len(_idle) > MOST_KEPT:
            _idle.pop(next(iter(_idle))).close()
