"""Commands for those who act on the list: list, explain, serve, grants, export and erase."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import psycopg
import typer

from scorer import privacy
from scorer.advising import exports, grants, printing
from scorer.advising.queries import Selection, as_stored, snapshot
from scorer.cli.options import UnusedConfig
from scorer.database.connection import Connection, connect, database_url, open_database
from scorer.terminal import print_table, printable, say

commands = typer.Typer()

TERMINAL_ROWS = 50

StudentId = Annotated[str, typer.Argument(metavar="ID", help="The student's id.")]


class Method(StrEnum):
    BRANCHES = "branches"
    SHAP = "shap"
    LIME = "lime"


def open_as_reader() -> Connection:
    """A registrar or adviser may use their own login, which cannot read the schema's version."""
    try:
        return open_database()
    except psycopg.errors.InsufficientPrivilege:
        return connect(database_url())


@commands.command("list")
def show_list(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv, .xlsx or .json file.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"At most this many. A terminal gets {TERMINAL_ROWS}, a file or pipe all."
        ),
    ] = None,
    adviser: Annotated[str, typer.Option(help="Only this adviser's students.")] = "",
    programme: Annotated[str, typer.Option(help="Only this programme.")] = "",
    band: Annotated[str, typer.Option(help="Only this band.")] = "",
    _config: UnusedConfig = None,
) -> None:
    """Print or export the at-risk list."""
    kind = output and exports.format_of(output)
    with open_as_reader() as connection:
        selection = as_stored(connection, Selection(adviser=adviser, programme=programme, band=band))
        if not (output and kind):
            limit = limit or (TERMINAL_ROWS if sys.stdout.isatty() else None)
            printing.print_list(connection, limit, selection)
            return
        with snapshot(connection):
            run = printing.require_run(connection)
            content, count = exports.export_list(connection, kind, selection, limit)
    exports.write_private(output, content)
    printing.print_origin(run)
    say(f"Wrote {count:,} student{'s' * (count != 1)} to {output}.")


@commands.command()
def explain(
    student_id: StudentId,
    method: Annotated[
        Method,
        typer.Option(help="Add estimates by column. These need the explain extra."),
    ] = Method.BRANCHES,
    _config: UnusedConfig = None,
) -> None:
    """Show one student's risk, and what lies behind it."""
    with open_as_reader() as connection:
        printing.print_student(connection, student_id)
        if method is not Method.BRANCHES:
            from scorer.research.attribution import print_attribution

            print_attribution(connection, student_id, method.value)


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


@commands.command()
def export(
    student_id: StudentId,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    _config: UnusedConfig = None,
) -> None:
    """Print all that is held on one student, as JSON."""
    with open_database() as connection:
        held = privacy.held_on(connection, student_id)
    if output:
        exports.write_private(output, exports.json_bytes(held))
        say(f"Wrote {output}.")
    else:
        print(json.dumps(held, indent=2))


@commands.command()
def erase(
    student_id: StudentId,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask. Nothing is asked without a terminal.")
    ] = False,
    _config: UnusedConfig = None,
) -> None:
    """Remove all that is held on one student, and keep them out of later loads."""
    with open_database() as connection:
        if sys.stdin.isatty() and not yes and not privacy.erased_among(connection, [student_id]):
            name = privacy.held_on(connection, student_id)["students"][0]["name"]
            typer.confirm(printable(f"Erase {name or student_id} for good?"), abort=True)
        erasure = privacy.erase(connection, student_id)
    if erasure is None:
        say("That student was erased before.")
        return
    say("Erased. Later loads will skip this student, and the next run will replace the models.")
    say(f"Mentions removed from notes on other students: {erasure.mentions_removed}.")
    say(f"Stored models deleted: {erasure.models_deleted}.")
    say("Your source files, exports and backups still hold the student.")
