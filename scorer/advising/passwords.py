"""Makes and sets the passwords of database logins."""

import re
import secrets
import time

from psycopg import sql

from scorer.store.connection import Connection

ISSUED = re.compile(r"[0-9a-f]{20}-([0-9a-f]{11})")


def new_password() -> str:
    """80 random bits, then the time. The pages tell from the time that a locked login has been reset."""
    return f"{secrets.token_hex(10)}-{time.time_ns() // 10**6:011x}"


def issued_at(password: str) -> float:
    """When `new_password` made it, as a Unix time. 0 for any other password."""
    found = ISSUED.fullmatch(password)
    return int(found[1], 16) / 1000 if found else 0


def set_password(connection: Connection, login: str, password: str) -> None:
    """The password is hashed here, so that it reaches no server log."""
    verifier = connection.pgconn.encrypt_password(password.encode(), login.encode(), b"scram-sha-256")
    connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(login), verifier.decode()))
