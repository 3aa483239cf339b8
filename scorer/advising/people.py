"""Lists the people who use the service, and adds, changes, resets and removes them."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import psycopg
from psycopg import sql

from scorer.advising import grants
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

MAIL_ADDRESS = re.compile(r"""[^\s@<>(),;:"\\\[\]]+@[^\s@<>(),;:"\\\[\]]+""")


class Person(NamedTuple):
    """Somebody who has or had a role, or who is loaded as an adviser."""

    login: str
    role: str | None
    state: Literal["active", "disabled", "removed", "not added"]
    email: str | None
    # The size of their caseload.
    students: int

    @property
    def address(self) -> str | None:
        """Where their mail goes: the address that was given, or else a login that is one."""
        return self.email or (self.login if MAIL_ADDRESS.fullmatch(self.login) else None)


def everybody(connection: Connection) -> list[Person]:
    return [Person(*row) for row in connection.execute(query("people.everybody"))]


def find_person(connection: Connection, login: str) -> Person:
    """Raises unless the login has a role."""
    from scorer.config.spelling import suggestion

    holders = {person.login: person for person in everybody(connection) if person.role}
    if login not in holders:
        hint = suggestion(login, list(holders)) if holders else "`scorer users add` adds people."
        raise ScorerError(f"Nobody with the login {login!r} has a role. {hint}")
    return holders[login]


def add_person(
    connection: Connection, login: str, role: str, email: str | None = None, with_password: bool = True
) -> str | None:
    """Lets a person in, also one who was removed or disabled, and returns their new password.

    A login that exists and is enabled keeps its password, and None is returned.
    """
    prefix = grants.prefix_in_use(connection)
    with grants.changing_roles(connection, prefix):
        password = grants.add_members(connection, prefix, {role: [login]}, with_password).get(login)
        if find_person(connection, login).state == "disabled":
            enable = sql.SQL("ALTER ROLE {} LOGIN PASSWORD NULL VALID UNTIL 'infinity'")
            connection.execute(enable.format(sql.Identifier(login)))
            password = grants.issue_password(connection, login) if with_password else None
        if email is not None:
            set_email(connection, login, email)
        for name in filter(None, (login, find_person(connection, login).email)):
            _check_unclaimed(connection, login, name)
    return password


def add_waiting_advisers(
    connection: Connection, prefix: str, with_password: bool
) -> tuple[dict[str, str], dict[str, str]]:
    """Lets in each loaded adviser who never had a role. Returns new passwords, and why any is left out."""
    passwords: dict[str, str] = {}
    refusals = {}
    for login in [person.login for person in everybody(connection) if person.state == "not added"]:
        try:
            with connection.transaction():
                passwords |= grants.add_members(connection, prefix, {"adviser": [login]}, with_password)
        except ScorerError as error:
            refusals[login] = str(error)
    return passwords, refusals


def change_person(connection: Connection, login: str, role: str | None, email: str | None) -> None:
    """Changes whichever is given. An empty `email` removes the address."""
    prefix = grants.prefix_in_use(connection)
    with grants.changing_roles(connection, prefix):
        find_person(connection, login)
        if role:
            grants.set_role(connection, prefix, login, role)
        if email is not None:
            set_email(connection, login, email)


def set_email(connection: Connection, login: str, email: str) -> None:
    email = email.strip()
    if email and not MAIL_ADDRESS.fullmatch(email):
        raise ScorerError(f"{email!r} is not a mail address. Write one such as maria@example.edu.")
    if email:
        _check_unclaimed(connection, login, email)
    connection.execute(query("people.set_email"), {"login": login, "email": email or None})


def _check_unclaimed(connection: Connection, login: str, address: str) -> None:
    """Single sign-on must find one person for an address."""
    for other in everybody(connection) if MAIL_ADDRESS.fullmatch(address) else ():
        if (
            other.role
            and other.login != login
            and address.lower() in (other.login.lower(), (other.email or "").lower())
        ):
            raise ScorerError(f"{address} is already the address of {other.login}.")


def fill_in_emails(connection: Connection, domain: str) -> dict[str, str]:
    """Gives LOGIN@domain to everybody who has a role and no address. Returns why any got none."""
    domain, refusals = domain.removeprefix("@"), {}
    if not MAIL_ADDRESS.fullmatch(f"login@{domain}"):
        raise ScorerError(f"{domain!r} is not a mail domain. Write one such as example.edu.")
    for person in everybody(connection):
        if person.role and not person.address:
            try:
                set_email(connection, person.login, f"{person.login}@{domain}")
            except ScorerError as error:
                refusals[person.login] = str(error)
    return refusals


def reset_password(connection: Connection, login: str) -> str:
    """Returns a new password, which also ends a lockout and the sign-ins made with the old one."""
    with grants.changing_roles(connection, grants.prefix_in_use(connection)):
        if find_person(connection, login).state == "disabled":
            raise ScorerError(f"{login} is disabled. `scorer users add` lets them in with a new password.")
        return grants.issue_password(connection, login)


def remove_person(connection: Connection, login: str) -> Person:
    """Takes their role away, and disables a login that has no other use. Their contacts stay on record."""
    prefix = grants.prefix_in_use(connection)
    with grants.changing_roles(connection, prefix):
        person = find_person(connection, login)
        connection.execute(query("people.set_email"), {"login": login, "email": person.email})
        grants.set_role(connection, prefix, login, None)
        if connection.execute(query("people.has_no_other_use"), {"login": login}).rowcount:
            # A login that a DBA made may not be ours to alter. It can read nothing in any case.
            with suppress(psycopg.errors.InsufficientPrivilege), connection.transaction():
                connection.execute(sql.SQL("ALTER ROLE {} NOLOGIN").format(sql.Identifier(login)))
    return person
