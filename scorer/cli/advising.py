"""Commands for those who act on the list: list and explain."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scorer.advising import exports
from scorer.advising.lists import Selection, as_stored
from scorer.advising.queries import snapshot
from scorer.cli.options import StudentId, UnusedConfig
from scorer.errors import ScorerError
from scorer.reports import printing
from scorer.store.connection import open_as_reader
from scorer.terminal import say

commands = typer.Typer()

TERMINAL_ROWS = 50


class Method(StrEnum):
    """How `explain` shares a risk out."""

    BRANCHES = "branches"
    SHAP = "shap"
    LIME = "lime"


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
    not_registered: Annotated[
        bool,
        typer.Option("--not-registered", help="In its place, all who have not registered for next term."),
    ] = False,
    not_returned: Annotated[
        bool,
        typer.Option("--not-returned", help="In its place, last term's students who have not come back."),
    ] = False,
    _config: UnusedConfig = None,
) -> None:
    """Print or export the at-risk list."""
    if not_registered and not_returned:
        raise ScorerError("These are two lists. Give either --not-registered or --not-returned.")
    name = "not-registered" if not_registered else "not-returned" if not_returned else "list"
    typed = {"adviser": adviser, "programme": programme, "band": band}
    asked = Selection(name, filters={column: value for column, value in typed.items() if value})
    kind = output and exports.format_of(output)
    with open_as_reader() as connection:
        selection = as_stored(connection, asked)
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
            from scorer.reports.attribution import print_attribution

            print_attribution(connection, student_id, method.value)
