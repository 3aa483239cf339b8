"""Signs people in with their database login, and remembers for a while who is."""

import re
import secrets
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

import psycopg

from scorer.advising.grants import is_valid_login
from scorer.errors import ScorerError
from scorer.progress import log
from scorer.store.connection import Connection, connect

IDLE_SECONDS = 30 * 60
LONGEST_SECONDS = 8 * 60 * 60
FAILURE_SECONDS = 15 * 60
# A whole office may share an address.
FAILURES_ALLOWED = {"login": 5, "address": 50}
BUSY = re.compile(r"FATAL: +(the database system is|sorry, too many|remaining connection slots)")


class Refused(ScorerError):
    """A sign-in that did not succeed."""

    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


def wrong_login() -> Refused:
    return Refused("That login and password were not accepted.")


def unchecked() -> Refused:
    return Refused(
        "The database server accepts a wrong password for this login, so it cannot be used here. "
        "Use a login for which the server checks passwords.",
        403,
    )


def connect_as(url: str, login: str, password: str) -> Connection:
    """Never falls back on the service's own credentials: an empty password would make libpq look for them."""
    if not (is_valid_login(login) and password):
        raise wrong_login()
    try:
        connection = connect(url, user=login, password=password)
    except ScorerError as error:
        raise (wrong_login() if was_turned_away(error) else unavailable()) from None
    if not connection.pgconn.used_password:
        connection.close()
        raise unchecked()
    return connection


def unavailable() -> Refused:
    return Refused("The database is not answering. Try again in a few minutes.", 503)


def was_asked_for_password(error: ScorerError) -> bool:
    cause = error.__context__
    return isinstance(cause, psycopg.Error) and cause.pgconn is not None and cause.pgconn.used_password


def was_turned_away(error: ScorerError) -> bool:
    """Tells a server that said no from one that is down or full. libpq gives no code for either."""
    return not BUSY.search(str(error)) and (was_asked_for_password(error) or "FATAL" in str(error))


def accepts_wrong_password(url: str, **login: str) -> bool:
    try:
        connect(url, password=secrets.token_hex(), **login).close()
    except ScorerError:
        return False
    return True


def check_server(url: str) -> None:
    """Refuses a server that trusts everyone. One that trusts only some logins refuses those at sign-in."""
    if not accepts_wrong_password(url):
        return
    try:
        connect(url, user=f"stranger_{secrets.token_hex(4)}", password=secrets.token_hex()).close()
    except ScorerError as error:
        if was_asked_for_password(error):
            return
    raise ScorerError(
        "The database server accepts a wrong password, so anyone could sign in as anyone. In pg_hba.conf, "
        "use scram-sha-256 in place of trust or peer for this connection."
    )


@dataclass
class SignIn:
    login: str
    # Kept in memory alone. Each request connects with it, so a change of password or role holds at once.
    password: str = field(repr=False)
    began: float
    last_used: float

    def has_expired(self, now: float) -> bool:
        return now - self.last_used > IDLE_SECONDS or now - self.began > LONGEST_SECONDS


class SignIns:
    def __init__(self, url: str) -> None:
        self.url = url
        self.clock = time.time
        self._lock = threading.Lock()
        self._open: dict[str, SignIn] = {}
        self._failures: dict[tuple[str, str], list[float]] = defaultdict(list)

    def begin(self, login: str, password: str, address: str) -> str:
        """The token of a new sign-in."""
        keys = ("login", login[:100]), ("address", address)
        attempt = self._count_attempt(keys)
        try:
            connect_as(self.url, login, password).close()
        except Refused as refusal:
            if refusal.status == 503:
                self._forgive(keys, attempt)
            # Without the login, since people type passwords there by mistake.
            log.warning("A sign-in from %s was refused.", address)
            raise
        if accepts_wrong_password(self.url, user=login):
            raise unchecked()
        self._forgive(keys, attempt)
        token = secrets.token_urlsafe()
        with self._lock:
            self._failures.pop(keys[0], None)
            self._open[token] = SignIn(login, password, attempt, attempt)
        log.info("%r signed in from %s.", login, address)
        return token

    def find(self, token: str) -> SignIn | None:
        now = self.clock()
        with self._lock:
            self._open = {key: found for key, found in self._open.items() if not found.has_expired(now)}
            if found := self._open.get(token):
                found.last_used = now
            return found

    def end(self, token: str) -> None:
        with self._lock:
            self._open.pop(token, None)

    def _count_attempt(self, keys: tuple[tuple[str, str], ...]) -> float:
        """Counted as a failure beforehand, so that guesses sent together cannot outrun the limit."""
        now = self.clock()
        with self._lock:
            for key, times in list(self._failures.items()):
                times[:] = [moment for moment in times if now - moment < FAILURE_SECONDS]
                if not times:
                    del self._failures[key]
            if any(len(self._failures.get(key, ())) >= FAILURES_ALLOWED[key[0]] for key in keys):
                raise Refused(f"Too many failed sign-ins. Try again in {FAILURE_SECONDS // 60} minutes.", 429)
            for key in keys:
                self._failures[key].append(now)
        return now

    def _forgive(self, keys: tuple[tuple[str, str], ...], attempt: float) -> None:
        with self._lock:
            for key in keys:
                if attempt in self._failures[key]:
                    self._failures[key].remove(attempt)
