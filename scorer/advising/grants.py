"""Sets up the readers' three roles, and puts logins in them."""

import re

import psycopg
from psycopg import sql

from scorer.advising.passwords import new_password, set_password
from scorer.errors import ScorerError
from scorer.resources import resource_folder
from scorer.store.connection import Connection
from scorer.store.views import READERS, declared_views, defined_views

ROLES = ("registrar", "adviser", "bi")
# Postgres cuts longer names short without a word, which could make two of them one.
NAME_BYTES = 63
PREFIX = re.compile(r"(?!pg(_|$))[\w-]{1,53}", re.ASCII)


def role_names(prefix: str) -> dict[str, str]:
    if not PREFIX.fullmatch(prefix):
        raise ScorerError(
            f"{prefix!r} cannot begin a role's name. Give a --prefix of at most 53 letters, digits, "
            "underscores and hyphens that does not start with pg_."
        )
    return {role: f"{prefix}_{role}" for role in ROLES}


def grants_script(prefix: str) -> str:
    names = role_names(prefix)
    template = sql.SQL((resource_folder("sql") / "grants.sql").read_text("utf-8"))
    grants = [
        grant.statement()
        for view in declared_views()
        for role in READERS.get(view.readers, ())
        for grant in sorted(view.grants(names[role]), key=str)
    ]
    return template.format(
        grants=sql.SQL(";\n").join(grants),
        names=sql.SQL(", ").join(names.values()),
        every_view=sql.SQL(",\n    ").join(sql.SQL(f"student_risk.{view}") for view in defined_views()),
        **{role: sql.Identifier(name) for role, name in names.items()},
    ).as_string()


def set_up_roles(connection: Connection, prefix: str, members: dict[str, list[str]]) -> dict[str, str]:
    """`members` lists logins by role. Returns the passwords of those that had to be created."""
    names = role_names(prefix)
    passwords = {}
    try:
        with connection.transaction():
            connection.execute(grants_script(prefix).encode())
            for role, logins in members.items():
                for login in logins:
                    if password := create_login(connection, login):
                        passwords[login] = password
                    grant = sql.SQL("GRANT {} TO {}")
                    connection.execute(grant.format(sql.Identifier(names[role]), sql.Identifier(login)))
    except psycopg.errors.InsufficientPrivilege as error:
        raise ScorerError(
            f"The database refused: {error.diag.message_primary}. Nothing was changed. Ask a DBA to run the "
            f"SQL from `scorer grants --prefix {prefix} --print` in this database, and to add the logins."
        ) from None
    return passwords


def is_valid_login(login: str) -> bool:
    return 0 < len(login.encode()) <= NAME_BYTES


def create_login(connection: Connection, login: str) -> str | None:
    """A new login's password. None if it exists already."""
    if not is_valid_login(login):
        raise ScorerError(f"{login!r} cannot be a login: Postgres allows 1 to {NAME_BYTES} bytes.")
    if connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [login]).rowcount:
        return None
    password = new_password()
    connection.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(login)))
    set_password(connection, login, password)
    return password


def loaded_advisers(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT DISTINCT adviser FROM scorer.advisers ORDER BY 1")]


def advisers_without_access(connection: Connection) -> list[str]:
    able = """
        SELECT rolname FROM pg_roles
        WHERE rolcanlogin AND has_table_privilege(oid, 'student_risk.at_risk_list', 'SELECT')
    """
    logins = {name for (name,) in connection.execute(able)}
    return [adviser for adviser in loaded_advisers(connection) if adviser not in logins]
