"""Commands that bring records in: init and load."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scorer.cli.options import DEFAULT_CONFIG, ConfigPath, read_config
from scorer.errors import ScorerError
from scorer.terminal import print_table, say, step

if TYPE_CHECKING:
    from scorer.config import Config
    from scorer.drafting import Draft
    from scorer.loading import LoadReport

commands = typer.Typer()

NAMES_SHOWN = 12
FORMS_OF_INIT = """\
Use one of these forms:
  scorer init --preset NAME
  scorer init FILE --id COLUMN --outcome COLUMN --at-risk VALUE
  scorer init --id COLUMN --term COLUMN --enrolments FILE [--terms FILE] [--students FILE] [--outcomes FILE]
In the last, --courses FILE can stand beside the enrolments or in their place."""


def column_option(name: str, description: str) -> Any:
    return typer.Option(name, metavar="COLUMN", help=description)


@commands.command()
def init(
    file: Annotated[Path | None, typer.Argument(help="A file with one row per student.")] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="portalegre, midfield, xapi, uci-student, wou or pdp.")
    ] = None,
    student_id: Annotated[str | None, column_option("--id", "The student's id.")] = None,
    outcome: Annotated[
        str | None, column_option("--outcome", "The outcome, empty for current students.")
    ] = None,
    at_risk: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The outcome to warn of. For a mark, such as '<10'.")
    ] = None,
    protected: Annotated[
        list[str] | None, column_option("--protected", "Audit it, and keep it from the model.")
    ] = None,
    term: Annotated[str | None, column_option("--term", "The term's code, in term-by-term files.")] = None,
    terms: Annotated[Path | None, typer.Option(help="The calendar.")] = None,
    students: Annotated[Path | None, typer.Option(help="One row per student, as at entry.")] = None,
    enrolments: Annotated[
        Path | None, typer.Option("--enrolments", "--enrollments", help="One row per student and term.")
    ] = None,
    courses: Annotated[Path | None, typer.Option(help="One row per student, term and course.")] = None,
    outcomes: Annotated[Path | None, typer.Option(help="Awards, withdrawals and transfers.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="Where the files leave it in doubt.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="If it is neither Unicode nor Windows-1252.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite an existing config.")] = False,
    config: ConfigPath = None,
) -> None:
    """Write scorer.toml, from a preset or drafted from your own files.

    \b
    scorer init --preset portalegre
    scorer init students.xlsx --id "Student no" --outcome Status --at-risk Left
    scorer init --id id --term term --terms calendar.csv --students students.csv \\
        --enrolments enrolments.csv --outcomes awards.csv
    """
    path = config or DEFAULT_CONFIG
    by_term = bool(term or terms or students or enrolments or courses or outcomes)
    if preset:
        from scorer.presets import preset_text

        if file or by_term or student_id or outcome or at_risk or protected or decimal or encoding:
            raise ScorerError(FORMS_OF_INIT)
        write_config(path, preset_text(preset), force)
        say(f"Wrote {path}. Next: `scorer migrate`, each `scorer load` at its top, and `scorer run`.")
        return

    from scorer.config.encoding import is_encoding
    from scorer.config.records import Layouts
    from scorer.drafting import TermFiles, draft_persistence, draft_recorded

    if encoding and not is_encoding(encoding):
        raise ScorerError(f'--encoding: "{encoding}" is not an encoding, such as cp1250.')
    reading = Layouts(decimal=decimal, encoding=encoding)
    mixes_forms = outcome or at_risk or (file and enrolments)
    if not by_term and file and outcome and at_risk:
        draft = draft_recorded(file, student_id, outcome, at_risk, protected or (), reading)
    elif student_id and term and (file or enrolments or courses) and not mixes_forms:
        files = TermFiles(terms, students, enrolments or file, courses, outcomes)
        draft = draft_persistence(files, student_id, term, protected or (), reading)
    else:
        raise ScorerError(FORMS_OF_INIT)
    drafted = draft.config()
    write_config(path, draft.text, force)
    print_draft(draft, drafted)
    named = f" --config {shlex.quote(str(config))}" if config else ""
    steps = [f"load {kind} {shlex.quote(str(each))}{named}" for kind, each in draft.files.items()]
    say("\n  scorer ".join([f"\nWrote {path}. Read it through, and then:", "migrate", *steps, f"run{named}"]))


def write_config(path: Path, text: str, force: bool) -> None:
    """Writing the same text again loses nothing, so a set-up script can be run twice."""
    data = text.encode()
    if not force and path.exists() and path.read_bytes() != data:
        raise ScorerError(f"{path} already exists. Overwrite it with --force, or name another with --config.")
    path.write_bytes(data)


def print_draft(draft: "Draft", config: "Config") -> None:
    rows = []
    for guess in draft.kept:
        column = config.columns[guess.name]
        notes = [*guess.notes, *(f"{marker} means unknown" for marker in column.unknown)]
        notes += ["protected"] if column.protected else [] if column.may_be_reason else ["never a reason"]
        rows.append([guess.name, column.kind, column.branch, config.known_at(guess.name), "; ".join(notes)])
    print_table(["column", "kind", "branch", "known at", "note"], rows)
    if left_out := [[guess.name, guess.left_out] for guess in draft.guesses if guess.left_out]:
        say()
        print_table(["left out, and never stored", "why"], left_out)
    if name := config.records.students.name:
        say(f'\n"{name}" is shown on lists, and is no input.')
    for note in draft.notes:
        say(f"\n{note}")


@commands.command()
def load(
    kind: Annotated[str, typer.Argument(help="terms, students, enrolments, courses, outcomes or advisers.")],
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
    from scorer.database.connection import open_database
    from scorer.database.lock import run_lock
    from scorer.loading import load_file
    from scorer.loading.layouts import check_kind
    from scorer.loading.sources import load_sources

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
        with open_database() as connection, step(f"Loading {kind}") as progress:
            reports = [load_file(connection, settings, kind, file, replace, dry_run, progress)]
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
