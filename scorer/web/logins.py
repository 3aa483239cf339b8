"""Connects to the database as a person, checks passwords, and limits guessing."""

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import psycopg
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from scorer.advising import queries
from scorer.advising.grants import is_valid_login
from scorer.advising.passwords import issued_at, set_password
from scorer.errors import ScorerError
from scorer.progress import log
from scorer.store.connection import Connection, connect
from scorer.store.queries import query
from scorer.web.kept_connections import kept_in_place_of

LOCKED_MINUTES = 15
FAILURES_BY_LOGIN = RateLimitItemPerMinute(5, LOCKED_MINUTES, "login")
# A whole office may share an address.
FAILURES_BY_ADDRESS = RateLimitItemPerMinute(50, LOCKED_MINUTES, "address")
# How Postgres, and then PgBouncer, turn a connection away for no fault of the person.
BUSY = re.compile(
    r"FATAL: +(the database system is|sorry, too many|remaining connection slots|too many connections"
    r'|database ".*" (is not currently accepting|does not exist)|terminating connection'
    r"|no more connections allowed|server login has been failing|client_login_timeout"
    r"|pgbouncer cannot connect)"
)


class Refused(ScorerError):
    """A sign-in that did not succeed, with the HTTP status to answer."""

    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Identity:
    """A login, and the proof that each request checks again, so that any change holds at once."""

    login: str
    # None after single sign-on.
    password: str | None = field(default=None, repr=False)
    # The name that the identity provider vouched for.
    verified_name: str = ""


def wrong_login() -> Refused:
    return Refused("That login and password were not accepted.")


def password_not_checked() -> Refused:
    return Refused(
        "The database server accepts a wrong password for this login, so it cannot be used here. "
        "Use a login for which the server checks passwords.",
        403,
    )


def connect_as(url: str, login: str, password: str) -> Connection:
    """Connects with a person's own password, or raises `Refused`."""
    # An empty password would make libpq look for the service's own.
    if not (is_valid_login(login) and password):
        raise wrong_login()
    try:
        connection = connect(url, user=login, password=password)
    except ScorerError as error:
        raise (wrong_login() if was_turned_away(error) else unavailable()) from None
    if not connection.pgconn.used_password:
        connection.close()
        raise password_not_checked()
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


def connect_as_web_login(url: str) -> Connection:
    """Connects with the URL's own login, which single sign-on uses to take people's roles."""
    try:
        return connect(url)
    except ScorerError as error:
        log.error("%s", error)
        raise unavailable() from None


@contextmanager
def acting_as(url: str, person: Identity, reading: bool = True) -> Iterator[Connection]:
    """One transaction with a person's rights. With no password, the web login takes the person's role.

    Raises `Refused` if the person has been shut out. When `reading`, every query sees the same run.
    """
    login, password = person.login, person.password
    new = connect_as_web_login(url) if password is None else connect_as(url, login, password)
    with (
        kept_in_place_of(new) as connection,
        queries.snapshot(connection) if reading else connection.transaction(),
    ):
        if password is None:
            if find_login(connection, person.verified_name) != login:
                raise no_role()
            take_role(connection, login)
        [(current, enabled, has_role)] = connection.execute(query("people.caller")).fetchall()
        if current != login:
            raise Refused(
                "The database treats this login as another user, so it cannot be used here. "
                "Whoever runs this service should remove `user=` from PgBouncer's [databases].",
                403,
            )
        if not enabled:
            raise wrong_login()
        if not has_role:
            raise no_role()
        yield connection


def no_role() -> Refused:
    return Refused("You have not been given a role here. Whoever runs this service can add you.", 403)


def find_login(connection: Connection, name: str) -> str:
    """The one person whose login or address this is. Letter case counts only where it tells two apart."""
    # Postgres lowers some other alphabets' letters to Latin ones, so it only narrows the search.
    found = connection.execute(query("people.named"), {"name": name}).fetchall()
    alike = [row for row in found if name.encode().lower() in {each.encode().lower() for each in row if each}]
    matches = [row for row in alike if name in row] or alike
    if len(matches) != 1:
        log.warning("Single sign-on refused %r, which matches %d people.", name, len(matches))
        raise Refused(f"{name} has not been given a role here. Whoever runs this service can add you.", 403)
    return matches[0][0]


def take_role(connection: Connection, login: str) -> None:
    """Holds until the transaction ends, so a pooled connection never keeps it."""
    try:
        connection.execute("SELECT set_config('role', %s, true)", [login])
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidParameterValue):
        raise no_role() from None


def change_password(url: str, login: str, old: str, new: str) -> None:
    """Keeps the old password where the server does not go by the one that Postgres stores."""
    with connect_as(url, login, old) as connection:
        set_password(connection, login, new)
        try:
            connect_as(url, login, new).close()
        except Refused as refusal:
            set_password(connection, login, old)
            if refusal.status == 503:
                raise
            raise Refused(
                "Your password is kept elsewhere, such as in the college's directory, and cannot be "
                "changed here. It is as it was.",
                409,
            ) from None


class PasswordChecker:
    """Tries passwords against the database, and stops when a login or an address has failed too often."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._failures = MovingWindowRateLimiter(MemoryStorage())
        # Guesses at one login take turns, so that those sent together cannot outrun the limit.
        self._turns = [threading.Lock() for _ in range(64)]

    def check(self, login: str, password: str, address: str) -> None:
        """Raises `Refused` unless the password is this login's."""
        login_key = login[:100]
        with self._turns[hash(login_key) % len(self._turns)]:
            if not self._failures.test(FAILURES_BY_ADDRESS, address):
                raise Refused(
                    f"Too many failed sign-ins from your network. Try again in {LOCKED_MINUTES} minutes.", 429
                )
            if self._is_locked(login_key, password):
                raise Refused(
                    f"Too many failed sign-ins. Try again in {LOCKED_MINUTES} minutes, "
                    "or ask for your password to be reset.",
                    429,
                )
            try:
                with acting_as(self.url, Identity(login, password)):
                    pass
            except Refused as refusal:
                if refusal.status == 401:
                    self._failures.hit(FAILURES_BY_LOGIN, login_key)
                    self._failures.hit(FAILURES_BY_ADDRESS, address)
                # Without the login, since people type passwords there by mistake.
                log.warning("A sign-in from %s was refused.", address)
                raise
            self._failures.clear(FAILURES_BY_LOGIN, login_key)
        if accepts_wrong_password(self.url, user=login):
            raise password_not_checked()

    def _is_locked(self, login: str, password: str) -> bool:
        """A password that was issued since the failures began is let through: it is too long to guess."""
        opens_at, remaining = self._failures.get_window_stats(FAILURES_BY_LOGIN, login)
        return not remaining and issued_at(password) <= opens_at - FAILURES_BY_LOGIN.get_expiry()
