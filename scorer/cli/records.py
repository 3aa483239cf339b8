"""Commands that change the records: load and merge."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, read_config
from scorer.errors import ScorerError
from scorer.service import Service
from scorer.terminal import say
from scorer.wording import printable

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and count, and write nothing.")]
NOTHING_WRITTEN = "This was a dry run: nothing was written."


@commands.command()
def load(
    kind: Annotated[
        str,
        typer.Argument(
            help="terms, students, enrolments, courses, outcomes, advisers, activity or coursework."
        ),
    ],
    file: Annotated[Path | None, typer.Argument(help="CSV, a spreadsheet, Parquet and more.")] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Also remove the rows of the file's terms that it no longer has."),
    ] = False,
    dry_run: DryRun = False,
    carry_ids: Annotated[
        bool, typer.Option("--carry-ids", help="The students' ids have a new form: move them over to it.")
    ] = False,
    new_students: Annotated[
        bool, typer.Option("--new-students", help="Ids that look like stored ones are other people's.")
    ] = False,
    config: ConfigPath = None,
) -> None:
    """Add or update records from a file, all or nothing.

    `scorer load sources` refreshes from the config's sources, as each run does.
    """
    from scorer.records.loading.layouts import kind_named

    settings = read_config(config)
    service = Service(config=settings)
    options = {"dry_run": dry_run, "carry_ids": carry_ids, "new_students": new_students}
    if kind.casefold() == "sources":
        if file or replace or not settings.sources:
            raise ScorerError(
                "`scorer load sources` takes its files, queries and `replace` from [sources] in the config."
            )
        reports = service.load_sources(**options)
    else:
        kind = kind_named(settings, kind)
        if file is None:
            raise ScorerError(f"Name the file: scorer load {kind} FILE")
        reports = [service.load(kind, file, replace=replace, **options)]
    for report in reports:
        say(str(report))
    if dry_run:
        say(NOTHING_WRITTEN)


@commands.command()
def merge(
    old: Annotated[str | None, typer.Argument(metavar="OLD", help="The id that goes.")] = None,
    new: Annotated[str | None, typer.Argument(metavar="NEW", help="The id that stays.")] = None,
    file: Annotated[
        Path | None, typer.Option("--file", help="Pairs of ids, headed old_id and new_id.")
    ] = None,
    dry_run: DryRun = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask. Nothing is asked without a terminal.")
    ] = False,
    config: ConfigPath = None,
) -> None:
    """Join two ids of one student, with their records, contacts and history. Later loads follow it.

    With no ids and no file, show the likely duplicates.
    """
    if (old is None) != (new is None) or (old and file):
        raise ScorerError(
            "Give two ids, as in `scorer merge OLD NEW`, or a file, as in `scorer merge --file ids.csv`."
        )
    if (given := old if file is None else file) is None:
        show_duplicates()
        return
    if sys.stdin.isatty() and not (yes or dry_run):
        what = f"{described(old)} into {described(new)}" if old and new else f"the ids in {file}"
        typer.confirm(printable(f"Merge {what}? It cannot be undone."), abort=True)
    say(Service(config=config).merge(given, new, dry_run=dry_run).summary)
    say(NOTHING_WRITTEN if dry_run else "Later loads will read each old id as the new one.")


def described(*ids: str) -> str:
    """The ids, each with its student's name."""
    from scorer.advising.privacy import find_student
    from scorer.store.connection import open_database

    with open_database() as connection:
        students = [find_student(connection, each) for each in ids]
    notes = [student.name if student else "a new id" for student in students]
    return " and ".join(f"{each} ({note})" if note else each for each, note in zip(ids, notes, strict=True))


def show_duplicates() -> None:
    from scorer.records.loading.duplicates import stored_duplicates
    from scorer.store.connection import open_database

    with open_database() as connection:
        groups = stored_duplicates(connection)
    for ids in groups:
        say(described(*ids))
    say("If two are one person, run `scorer merge OLD NEW`." if groups else "There are no likely duplicates.")
