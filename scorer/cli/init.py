"""The init command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scorer.cli.options import ConfigPath
from scorer.errors import ScorerError
from scorer.service import DEFAULT_CONFIG
from scorer.terminal import print_table, say

if TYPE_CHECKING:
    from scorer.config import Config
    from scorer.records.drafting import Draft

commands = typer.Typer()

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
        from scorer.config.presets import preset_text

        if file or by_term or student_id or outcome or at_risk or protected or decimal or encoding:
            raise ScorerError(FORMS_OF_INIT)
        write_config(path, preset_text(preset), force)
        say(f"Wrote {path}. Next: `scorer migrate`, each `scorer load` at its top, and `scorer run`.")
        return

    from scorer.config.encoding import is_encoding
    from scorer.config.records import Layouts
    from scorer.records.drafting import TermFiles, draft_persistence, draft_recorded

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
