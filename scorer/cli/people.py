"""Commands that let people in: serve and grants."""

from typing import Annotated

import typer

from scorer.advising import grants
from scorer.cli.options import UnusedConfig
from scorer.store.connection import database_url, open_database
from scorer.terminal import print_table, say

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
    public_url: Annotated[
        str | None,
        typer.Option(envvar="SCORER_PUBLIC_URL", help="The https:// address of the proxy in front."),
    ] = None,
    _config: UnusedConfig = None,
) -> None:
    """Serve the web pages. People sign in with their own database login."""
    from scorer.web.server import serve

    serve(database_url(), host, port, public_url)


def logins_option(role: str) -> typer.models.OptionInfo:
    return typer.Option(
        metavar="LOGIN", help=f"Put a login in the {role} role, creating it if need be. Repeatable."
    )


@commands.command("grants")
def set_grants(
    prefix: Annotated[
        str | None, typer.Option(help="Begins the roles' names. The default is the database's name.")
    ] = None,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the SQL for a DBA, and change nothing.")
    ] = False,
    registrar: Annotated[list[str] | None, logins_option("registrar")] = None,
    adviser: Annotated[list[str] | None, logins_option("adviser")] = None,
    bi: Annotated[list[str] | None, logins_option("BI")] = None,
    all_advisers: Annotated[
        bool, typer.Option("--all-advisers", help="As --adviser, for each one loaded.")
    ] = False,
    _config: UnusedConfig = None,
) -> None:
    """Set up the registrar, adviser and BI roles."""
    if print_only and (registrar or adviser or bi or all_advisers):
        raise typer.BadParameter("--print covers the three roles alone. Leave out the logins.")
    with open_database() as connection:
        prefix = connection.info.dbname if prefix is None else prefix
        if print_only:
            print(f"BEGIN;\n\n{grants.grants_script(prefix)}\nCOMMIT;")
            return
        advisers = (adviser or []) + (grants.loaded_advisers(connection) if all_advisers else [])
        members = {"registrar": registrar or [], "adviser": advisers, "bi": bi or []}
        passwords = grants.set_up_roles(connection, prefix, members)
        left_out = grants.advisers_without_access(connection)
    say(f"The roles {', '.join(grants.role_names(prefix).values())} are set up.")
    if passwords:
        say("New logins. Their passwords are shown only now:\n")
        print_table(["Login", "Password"], passwords.items())
    elif not any(members.values()):
        say("Add people with --registrar LOGIN, --adviser LOGIN and --bi LOGIN.")
    if left_out:
        examples = ", ".join(left_out[:3])
        say(f"\nLoaded advisers with no access: {len(left_out)}, such as {examples}. Add --all-advisers.")
