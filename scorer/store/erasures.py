"""Remembers who has been erased, by a keyed hash of the id, so that no load brings them back."""

import hmac
import secrets
from collections.abc import Iterable

from scorer.store.connection import Connection


def id_hash(key: bytes, student_id: str) -> bytes:
    return hmac.digest(key, student_id.encode(), "sha256")


def erased_among(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Those that must not be loaded again. `ids` is not read when nobody has been erased."""
    rows = connection.execute("SELECT key, id_hash FROM scorer.erasure_key, scorer.erasures").fetchall()
    if not rows:
        return set()
    key, erased = rows[0][0], {digest for _, digest in rows}
    return {student_id for student_id in set(ids) if id_hash(key, student_id) in erased}


def remember(connection: Connection, student_id: str) -> None:
    new_key = "INSERT INTO scorer.erasure_key (key) VALUES (%s) ON CONFLICT DO NOTHING"
    connection.execute(new_key, [secrets.token_bytes(32)])
    [(key,)] = connection.execute("SELECT key FROM scorer.erasure_key").fetchall()
    connection.execute(
        "INSERT INTO scorer.erasures VALUES (%s) ON CONFLICT DO NOTHING", [id_hash(key, student_id)]
    )
