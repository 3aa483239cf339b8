"""The group roles in Postgres, and which logins are in them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psycopg
from psycopg import sql

from scorer.advising.passwords import new_password, set_password
from scorer.errors import ScorerError
from scorer.progress import log
from scorer.resources import resource_folder
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.store.views import READERS, declared_views, defined_views

ROLES = ("registrar", "adviser", "bi")
# Postgres cuts longer names short without a word, which could make two of them one.
NAME_BYTES = 63
PREFIX = re.compile(r"(?!pg(_|$))[\w-]{1,53}", re.ASCII)
# Whether each role sees every student, the list, and anything at all. None stands for no role.
RIGHTS = {
    "registrar": (True, True, True),
    "adviser": (False, True, True),
    "bi": (False, False, True),
    None: (False, False, False),
}


class Group(NamedTuple):
    """A group role that has been set up for this database."""

    name: str
    prefix: str
    # One of ROLES, or "web".
    role: str


def role_names(prefix: str) -> dict[str, str]:
    """The name in Postgres of each of the three roles."""
    if not PREFIX.fullmatch(prefix):
        raise ScorerError(
            f"{prefix!r} cannot begin a role's name. Give a --prefix of at most 53 letters, digits, "
            "underscores and hyphens that does not start with pg_."
        )
    return {role: f"{prefix}_{role}" for role in ROLES}


def grants_script(prefix: str) -> str:
    """The SQL that makes the three roles and gives them exactly their rights."""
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


def web_login_script(prefix: str) -> str:
    """The SQL that makes the group through which single sign-on takes people's roles."""
    role_names(prefix)
    template = sql.SQL((resource_folder("sql") / "web_login.sql").read_text("utf-8"))
    return template.format(name=f"{prefix}_web", web=sql.Identifier(f"{prefix}_web")).as_string()


def groups(connection: Connection) -> list[Group]:
    return [Group(*row) for row in connection.execute(query("people.groups"))]


def prefix_in_use(connection: Connection) -> str:
    """The prefix of this database's roles where they have just one, and else the database's name."""
    prefixes = {group.prefix for group in groups(connection)}
    return prefixes.pop() if len(prefixes) == 1 else connection.info.dbname


@contextmanager
def changing_roles(connection: Connection, prefix: str) -> Iterator[None]:
    """One transaction, which first puts the roles' rights as they should be."""
    try:
        with connection.transaction():
            # Two changes at once would fail on each other's grants.
            connection.execute("LOCK scorer.people IN SHARE ROW EXCLUSIVE MODE")
            connection.execute(grants_script(prefix).encode())
            connection.execute(query("people.remember"))
            yield
            connection.execute(query("people.remember"))
            update_single_sign_on(connection)
    except psycopg.errors.InsufficientPrivilege as error:
        raise ScorerError(
            f"The database refused: {error.diag.message_primary}. Nothing was changed. Ask a DBA to run the "
            f"SQL from `scorer grants --prefix {prefix} --print` in this database, and to manage the logins."
        ) from None


def set_up_roles(connection: Connection, prefix: str, members: dict[str, list[str]]) -> dict[str, str]:
    """`members` lists logins by role. Returns the passwords of those that had to be created."""
    with changing_roles(connection, prefix):
        return add_members(connection, prefix, members)


def add_members(
    connection: Connection, prefix: str, members: dict[str, list[str]], with_password: bool = True
) -> dict[str, str]:
    """Gives each login its role in place of any other. Returns the passwords of new logins."""
    roles: dict[str, str] = {}
    for role, logins in members.items():
        for login in logins:
            if roles.setdefault(login, role) != role:
                raise ScorerError(f"{login} is given as {roles[login]} and as {role}. A person has one role.")
    passwords = {}
    for login, role in roles.items():
        if password := create_login(connection, login, with_password):
            passwords[login] = password
        set_role(connection, prefix, login, role)
    return passwords


def set_role(connection: Connection, prefix: str, login: str, role: str | None) -> None:
    """Leaves a login with this role alone, or with none, and checks that its rights have followed."""
    wanted = {role_names(prefix)[role]} if role else set()
    held = {name for (name,) in connection.execute(query("people.memberships"), {"login": login})}
    if role and connection.execute(query("people.is_web_login"), {"login": login}).rowcount:
        raise ScorerError(f"{login} is the web login, which must have no role of its own.")
    for name in held - wanted:
        connection.execute(sql.SQL("REVOKE {} FROM {}").format(sql.Identifier(name), sql.Identifier(login)))
    for name in wanted - held:
        connection.execute(sql.SQL("GRANT {} TO {}").format(sql.Identifier(name), sql.Identifier(login)))
    # From Postgres 16 on, REVOKE only warns when somebody else made the grant.
    rights = rights_of(connection, login)
    if rights > RIGHTS[role]:
        raise ScorerError(
            f"{login} would still see more than they should, so "
            "the role was not changed. The login is an owner or superuser, or a DBA has granted it rights, "
            "directly or through another role. Ask the DBA to revoke those."
        )
    if rights < RIGHTS[role]:
        raise ScorerError(f"{login} is NOINHERIT, so a role would give it no rights. Nothing was changed.")


def rights_of(connection: Connection, login: str) -> tuple[bool, ...]:
    """What a login can really read, in the form of RIGHTS."""
    return connection.execute(query("people.rights"), {"login": login}).fetchall()[0]


def add_web_login(connection: Connection, prefix: str, login: str) -> str | None:
    """Sets up single sign-on's login, and returns its password if it is new."""
    connection.execute(web_login_script(prefix).encode())
    password = create_login(connection, login)
    has_role = connection.execute(query("people.memberships"), {"login": login}).rowcount
    if has_role or rights_of(connection, login) > RIGHTS["bi"]:
        raise ScorerError(f"{login} has rights of its own, so it cannot be the web login. Give a new name.")
    connection.execute(
        sql.SQL("GRANT {} TO {}").format(sql.Identifier(f"{prefix}_web"), sql.Identifier(login))
    )
    return password


def update_single_sign_on(connection: Connection) -> None:
    """Lets the web login take the role of everybody who has one, and of nobody else."""
    for group in groups(connection):
        if group.role != "web":
            continue
        for login, wanted in connection.execute(
            query("people.out_of_step"), {"group": group.name}
        ).fetchall():
            change = sql.SQL("GRANT {} TO {}" if wanted else "REVOKE {} FROM {}")
            statement = change.format(sql.Identifier(login), sql.Identifier(group.name))
            try:
                with connection.transaction():
                    connection.execute(statement)
            except psycopg.errors.InsufficientPrivilege:
                log.warning("For single sign-on, ask a DBA to run: %s;", statement.as_string())


def is_valid_login(login: str) -> bool:
    return 0 < len(login.encode()) <= NAME_BYTES


def login_exists(connection: Connection, login: str) -> bool:
    return bool(connection.execute("SELECT FROM pg_roles WHERE rolname::text = %s", [login]).rowcount)


def create_login(connection: Connection, login: str, with_password: bool = True) -> str | None:
    """A new login's password. None if the login exists already, or is to have no password."""
    if not is_valid_login(login):
        raise ScorerError(f"{login!r} cannot be a login: Postgres allows 1 to {NAME_BYTES} bytes.")
    if login in {group.name for group in groups(connection)}:
        raise ScorerError(f"{login} is the name of a role. Give a person's login.")
    if login_exists(connection, login):
        return None
    if login != login.strip():
        raise ScorerError(f"{login!r} has a space at one end. Give the login without it.")
    try:
        connection.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(login)))
    except psycopg.errors.ReservedName:
        raise ScorerError(f"{login!r} cannot be a login: Postgres reserves the name.") from None
    return issue_password(connection, login) if with_password else None


def issue_password(connection: Connection, login: str) -> str:
    password = new_password()
    set_password(connection, login, password)
    return password
