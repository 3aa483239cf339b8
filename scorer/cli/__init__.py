"""The `scorer` command. Each command imports what is heavy only when it is called."""

import atexit
import gc
import sys
from importlib.metadata import version
from typing import Annotated

import psycopg
import typer

from scorer.cli import (
    advising,
    demo,
    evidence,
    init,
    models,
    nightly,
    operations,
    outlook,
    people,
    privacy,
    records,
    research,
    status,
)
from scorer.cli.options import ConfigPath, hand_down
from scorer.errors import ScorerError
from scorer.terminal import start_logging
from scorer.wording import printable

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for module in (
    demo,
    init,
    records,
    nightly,
    status,
    operations,
    advising,
    people,
    privacy,
    outlook,
    models,
    evidence,
    research,
):
    app.add_typer(module.commands)


def show_version(wanted: bool) -> None:
    if wanted:
        print(version("student-risk-scorer"))
        raise typer.Exit


@app.callback()
def start(
    config: ConfigPath = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Print the version.")
    ] = False,
) -> None:
    """Nightly early-warning scores for colleges.

    The database is SCORER_DATABASE_URL, or else a private Postgres cluster.
    """
    start_logging()
    hand_down(config)


def main() -> None:
    # Searching the libraries' objects for garbage, as they are imported and at exit, takes half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (ScorerError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
    except psycopg.Error as error:
        # The server's detail can quote a student's row.
        sys.exit(f"Error from the database: {printable(error.diag.message_primary or error)}")
