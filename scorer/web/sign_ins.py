"""Remembers who is signed in. The browser's cookie holds a random token, and the rest stays on the server."""

import hashlib
import os
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from cachelib import BaseCache, FileSystemCache, SimpleCache
from flask import Flask, current_app
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import CSRFProtect

from scorer.errors import ScorerError
from scorer.store.cluster import APPLICATION
from scorer.store.connection import connection_parameters
from scorer.web.logins import Identity, PasswordChecker

STATE_VARIABLE = "SCORER_STATE"
IDLE_SECONDS = 30 * 60
LONGEST_SECONDS = 8 * 60 * 60
MOST_SIGN_INS = 10_000


@dataclass(eq=False)
class SignIn(UserMixin):
    """One person's stay in one browser."""

    identity: Identity
    id: str = field(default_factory=secrets.token_urlsafe, repr=False)
    began: float = field(default_factory=lambda: time.time())


@dataclass
class Stores:
    """What the web process remembers between requests."""

    passwords: PasswordChecker
    # Sign-ins that hold a password, which must never reach a disk.
    memory: BaseCache
    # Sign-ins that hold none, which outlive a restart.
    lasting: BaseCache
    # Requests that had to wait for a sign-in. They may name a student, so they too stay in memory.
    interrupted: BaseCache

    def home_of(self, person: SignIn) -> BaseCache:
        return self.lasting if person.identity.password is None else self.memory


def folder_for(url: str) -> Path:
    """A private folder for one database's sign-ins."""
    state = os.environ.get(STATE_VARIABLE) or platformdirs.user_state_path(APPLICATION)
    database = repr([connection_parameters(url).get(name) for name in ("host", "port", "dbname")])
    folder = Path(state, f"sign-ins-{hashlib.sha256(database.encode()).hexdigest()[:16]}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ScorerError(
            f"Cannot keep sign-ins ({error}). Set {STATE_VARIABLE} to a private folder."
        ) from None
    # The files are unpickled, so whoever can write them can run code here.
    if folder.stat().st_uid != os.geteuid() or folder.stat().st_mode & 0o077:
        raise ScorerError(f"Another user can enter {folder}. Set {STATE_VARIABLE} to a private folder.")
    return folder


def set_up(app: Flask, url: str, lasting: bool) -> None:
    """Gives the app its sign-ins and form tokens. With `lasting`, those without a password go to disk."""
    store = FileSystemCache(str(folder_for(url)), MOST_SIGN_INS) if lasting else SimpleCache()
    app.secret_key = store.get("secret key") or secrets.token_bytes()
    store.set("secret key", app.secret_key, timeout=0)
    app.extensions["sign_ins"] = Stores(
        PasswordChecker(url), SimpleCache(MOST_SIGN_INS), store, SimpleCache(default_timeout=LONGEST_SECONDS)
    )
    app.config.update(
        SESSION_PROTECTION=None,
        WTF_CSRF_FIELD_NAME="csrf",
        WTF_CSRF_TIME_LIMIT=None,
        # Checked after the sign-in, so that an expired one leads to the sign-in page.
        WTF_CSRF_CHECK_DEFAULT=False,
        # It compares the referrer with the Host header, which a proxy may have rewritten.
        WTF_CSRF_SSL_STRICT=False,
    )
    CSRFProtect(app)
    LoginManager(app).user_loader(find)


def stores() -> Stores:
    return current_app.extensions["sign_ins"]


def database_url() -> str:
    return stores().passwords.url


def find(token: str) -> SignIn | None:
    key = f"sign-in {token}"
    person = stores().memory.get(key) or stores().lasting.get(key)
    return person if person and time.time() - person.began <= LONGEST_SECONDS else None


def signed_in() -> SignIn | None:
    """The sign-in of this request's browser, unless it has ended."""
    return current_user._get_current_object() if current_user.is_authenticated else None


def keep(person: SignIn) -> None:
    """Stores a sign-in, and starts its idle time again."""
    stores().home_of(person).set(f"sign-in {person.id}", person, IDLE_SECONDS)


def begin(identity: Identity) -> None:
    """Signs this browser in, under a new token."""
    end()
    person = SignIn(identity)
    keep(person)
    login_user(person)


def end() -> None:
    """Signs this browser out. A copy of its cookie stops working too."""
    if person := signed_in():
        stores().home_of(person).delete(f"sign-in {person.id}")
    logout_user()
