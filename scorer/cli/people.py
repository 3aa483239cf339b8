"""Commands that let people in: serve, grants and users."""

from enum import StrEnum
from typing import Annotated

import typer

from scorer.advising import grants, people
from scorer.cli.options import UnusedConfig
from scorer.store.cluster import private_database_url
from scorer.store.connection import database_url, open_database
from scorer.terminal import print_table, say

commands = typer.Typer()
users = typer.Typer()
commands.add_typer(users, name="users")


class Role(StrEnum):
    REGISTRAR = "registrar"
    ADVISER = "adviser"
    BI = "bi"


Login = Annotated[str, typer.Argument(metavar="LOGIN", help="The person's login, letter for letter.")]
Email = Annotated[str | None, typer.Option(help="For the weekly mail and single sign-on.")]
NoPassword = Annotated[
    bool, typer.Option("--no-password", help="Give new logins no password, for single sign-on alone.")
]
ROLE_HELP = "A registrar sees every student, an adviser their own, and bi only summaries."


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
    public_url: Annotated[
        str | None,
        typer.Option(envvar="SCORER_PUBLIC_URL", help="The https:// address of the proxy in front."),
    ] = None,
    database: Annotated[
        str | None, typer.Option(help="Serve this database of the private cluster, such as a demo's.")
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the pages in a browser.")] = False,
    _config: UnusedConfig = None,
) -> None:
    """Serve the web pages. People sign in with their own password, or by single sign-on."""
    from scorer.web.server import serve

    serve(
        private_database_url(database) if database else database_url(), host, port, public_url, open_browser
    )


def logins_option(role: str) -> typer.models.OptionInfo:
    return typer.Option(
        metavar="LOGIN", help=f"Give a login the {role} role, creating it if need be. Repeatable."
    )


@commands.command("grants")
def set_grants(
    prefix: Annotated[
        str | None,
        typer.Option(help="Begins the roles' names. The default is the one in use, or the database's name."),
    ] = None,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the SQL for a DBA, and change nothing.")
    ] = False,
    registrar: Annotated[list[str] | None, logins_option("registrar")] = None,
    adviser: Annotated[list[str] | None, logins_option("adviser")] = None,
    bi: Annotated[list[str] | None, logins_option("BI")] = None,
    all_advisers: Annotated[
        bool, typer.Option("--all-advisers", help="As --adviser, for each one loaded who never had a role.")
    ] = False,
    domain: Annotated[
        str | None, typer.Option(help="Give the mail address LOGIN@DOMAIN to everybody who has none.")
    ] = None,
    web: Annotated[
        str | None, typer.Option(metavar="LOGIN", help="Set up the web login that single sign-on needs.")
    ] = None,
    no_password: NoPassword = False,
    _config: UnusedConfig = None,
) -> None:
    """Set up the registrar, adviser and BI roles, and let many people in at once."""
    if print_only and (registrar or adviser or bi or all_advisers or domain):
        raise typer.BadParameter("--print covers the roles alone. Leave out the logins.")
    with open_database() as connection:
        prefix = grants.prefix_in_use(connection) if prefix is None else prefix
        if print_only:
            for_web = f"\n{grants.web_login_script(prefix)}" if web else ""
            print(f"BEGIN;\n\n{grants.grants_script(prefix)}{for_web}\nCOMMIT;")
            return
        members = {"registrar": registrar or [], "adviser": adviser or [], "bi": bi or []}
        named = {login for logins in members.values() for login in logins}
        with grants.changing_roles(connection, prefix):
            before = {person.login: person for person in people.everybody(connection)}
            passwords = grants.add_members(connection, prefix, members, not no_password)
            left_out: dict[str, str] = {}
            if all_advisers:
                issued, left_out = people.add_waiting_advisers(connection, prefix, not no_password)
                passwords |= issued
            if web and (password := grants.add_web_login(connection, prefix, web)):
                passwords[web] = password
            without_address = people.fill_in_emails(connection, domain) if domain else {}
        after = people.everybody(connection)
    say(f"The roles {', '.join(grants.role_names(prefix).values())} are set up.")
    if passwords:
        say("New logins. Their passwords are shown only now:\n")
        print_table(["Login", "Password"], passwords.items())
    elif not (named or all_advisers or web or domain):
        say("Add people with --registrar LOGIN, --adviser LOGIN and --bi LOGIN.")
    report_changes(before, [person for person in after if person.login not in passwords])
    for outcome, refusals in (("was not let in", left_out), ("has no mail address", without_address)):
        for login, why in refusals.items():
            say(f"{login} {outcome}. {why}")
    report_left_out(
        [each for each in after if (each.students or each.login in named) and each.login not in left_out]
    )


def report_changes(before: dict[str, people.Person], after: list[people.Person]) -> None:
    for person in after:
        earlier = before[person.login].role if person.login in before else None
        if person.role and earlier != person.role:
            instead = f" in place of {earlier}" if earlier else ""
            say(f"{person.login} now has the {person.role} role{instead}.")


def report_left_out(expected: list[people.Person]) -> None:
    if waiting := [person.login for person in expected if person.state == "not added"]:
        examples = ", ".join(waiting[:3])
        say(f"\nLoaded advisers with no access: {len(waiting)}, such as {examples}. Add --all-advisers.")
    if out := [person.login for person in expected if person.state in ("removed", "disabled")]:
        say(f"\nRemoved or disabled, and still out: {', '.join(out)}. `scorer users add` lets one back in.")


@users.callback(invoke_without_command=True)
def manage_users(context: typer.Context, _config: UnusedConfig = None) -> None:
    """List people with their roles, and add, change, reset or remove them."""
    if not context.invoked_subcommand:
        list_users()


@users.command("list")
def list_users(_config: UnusedConfig = None) -> None:
    """List who has or had a role, and loaded advisers who have not been added."""
    with open_database() as connection:
        found = people.everybody(connection)
    if not found:
        say("Nobody has a role yet. Add somebody with `scorer users add LOGIN --role registrar`.")
        return
    rows = [(each.login, each.role or "", each.state, each.students, each.address or "") for each in found]
    print_table(["Login", "Role", "State", "Students", "Email"], rows, right=["Students"])


@users.command()
def add(
    login: Login,
    role: Annotated[Role, typer.Option(help=ROLE_HELP, case_sensitive=False)],
    email: Email = None,
    no_password: NoPassword = False,
    _config: UnusedConfig = None,
) -> None:
    """Let a person in, or back in. A new login's password is printed once."""
    with open_database() as connection:
        password = people.add_person(connection, login, role.value, email, not no_password)
        person = people.find_person(connection, login)
    say(f"{login} has the {role} role.")
    if role == Role.ADVISER and not person.students:
        say("No student has this adviser yet. The login must match the advisers' file letter for letter.")
    if password:
        show_password(password)


def show_password(password: str) -> None:
    say(f"Their password is shown only now: {password}")


@users.command()
def change(
    login: Login,
    role: Annotated[Role | None, typer.Option(help=ROLE_HELP, case_sensitive=False)] = None,
    email: Email = None,
    _config: UnusedConfig = None,
) -> None:
    """Change a person's role or mail address. It holds at once."""
    if role is None and email is None:
        raise typer.BadParameter("Give --role or --email.")
    with open_database() as connection:
        people.change_person(connection, login, role.value if role else None, email)
        person = people.find_person(connection, login)
    say(f"{login} has the {person.role} role, and {person.address or 'no mail address'}.")


@users.command()
def reset(login: Login, _config: UnusedConfig = None) -> None:
    """Give a person a new password. It works at once, even after too many failed sign-ins."""
    with open_database() as connection:
        show_password(people.reset_password(connection, login))


@users.command()
def remove(login: Login, _config: UnusedConfig = None) -> None:
    """Shut a person out at once. The contacts that they logged stay on record."""
    with open_database() as connection:
        person = people.remove_person(connection, login)
    say(f"{login} is removed.")
    if person.students:
        say(f"Students who now need another adviser: {person.students}. Use `scorer load advisers FILE`.")
