"""The load command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.cli.options import ConfigPath, read_config
from scorer.errors import ScorerError
from scorer.progress import step
from scorer.service import Service
from scorer.terminal import say

if TYPE_CHECKING:
    from scorer.records.loading import LoadReport

commands = typer.Typer()

NAMES_SHOWN = 12


@commands.command()
def load(
    kind: Annotated[
        str,
        typer.Argument(
            help="terms, students, enrolments, courses, outcomes, advisers, activity or coursework."
        ),
    ],
    file: Annotated[Path | None, typer.Argument(help="CSV, TSV, gzip, XLSX or Parquet.")] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Also remove the rows of the file's terms that it no longer has."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and count, and write nothing.")] = False,
    config: ConfigPath = None,
) -> None:
    """Add or update records from a file, all or nothing.

    `scorer load sources` refreshes from the config's sources, as each run does.
    """
    from scorer.records.loading.layouts import check_kind
    from scorer.records.loading.sources import load_sources
    from scorer.store.connection import open_database
    from scorer.store.lock import run_lock

    settings = read_config(config)
    kind = kind.casefold().replace("enrollments", "enrolments")
    if kind == "sources":
        if file or replace or not settings.sources:
            raise ScorerError(
                "`scorer load sources` takes its files, queries and `replace` from [sources] in the config."
            )
        with (
            open_database() as lock,
            run_lock(lock),
            open_database() as connection,
            step("Loading the sources"),
        ):
            reports = load_sources(connection, settings, dry_run)
    else:
        check_kind(settings, kind)
        if file is None:
            raise ScorerError(f"Name the file: scorer load {kind} FILE")
        reports = [Service(config=settings).load(kind, file, replace=replace, dry_run=dry_run)]
    for report in reports:
        print_report(report)
    if dry_run:
        say("This was a dry run: nothing was written.")


def print_report(report: "LoadReport") -> None:
    say(report.summary)
    if report.assumed_kind:
        say(f'  The file gives no kind, so every row is read as "{report.assumed_kind}".')
    notes = {
        "Not in the file, so left as stored": report.absent,
        "Not in the config, so not stored": report.ignored,
    }
    for note, names in notes.items():
        if names:
            more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
            say(f"  {note}: {', '.join(names[:NAMES_SHOWN])}{more}")
    if report.guessed_encoding:
        say(f"  Read as {report.guessed_encoding}. If accents look wrong, set records.encoding.")
    for implied in report.implied:
        say(implied.summary)
