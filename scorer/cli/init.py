"""The init command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scorer.cli.options import ConfigPath
from scorer.errors import ScorerError
from scorer.service import DEFAULT_CONFIG, Service
from scorer.terminal import print_table, say

if TYPE_CHECKING:
    from scorer.records.drafting import Draft

commands = typer.Typer()


def option(description: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=description)


def file_option(description: str, *names: str) -> Any:
    return option(description, *names, metavar="FILE")


@commands.command()
def init(
    file: Annotated[Path | None, typer.Argument(help="A file with one row per student.")] = None,
    preset: Annotated[
        str | None, option("portalegre, midfield, xapi, uci-student, wou or pdp.", metavar="NAME")
    ] = None,
    student_id: Annotated[str | None, option("The student's id.", "--id", metavar="COLUMN")] = None,
    outcome: Annotated[
        str | None, option("The outcome, empty for current students.", metavar="COLUMN")
    ] = None,
    at_risk: Annotated[
        str | None, option("The outcome to warn of. For a mark, such as '<10'.", metavar="VALUE")
    ] = None,
    term: Annotated[str | None, option("The term's code.", metavar="COLUMN")] = None,
    terms: Annotated[Path | None, file_option("The calendar.")] = None,
    students: Annotated[Path | None, file_option("One row per student, as at entry.")] = None,
    enrolments: Annotated[
        Path | None, file_option("One row per student and term.", "--enrolments", "--enrollments")
    ] = None,
    courses: Annotated[Path | None, file_option("One row per student, term and course.")] = None,
    outcomes: Annotated[Path | None, file_option("Awards, withdrawals and transfers.")] = None,
    advisers: Annotated[Path | None, file_option("Each student's adviser.")] = None,
    activity: Annotated[Path | None, file_option("Dated clicks, logins or attendance.")] = None,
    coursework: Annotated[Path | None, file_option("One row per student and assignment.")] = None,
    inputs: Annotated[list[str] | None, option("Let the model read it.", "--input", metavar="COLUMN")] = None,
    protected: Annotated[
        list[str] | None, option("Audit it, and keep it from the model.", metavar="COLUMN")
    ] = None,
    pass_mark: Annotated[
        str | None, option("Such as '>=18', or '<=4' where lower is better.", metavar="MARK")
    ] = None,
    means: Annotated[
        list[str] | None, option("A grade or outcome, such as E=failed or GR=award.", metavar="CODE=MEANING")
    ] = None,
    outcome_kind: Annotated[
        str | None, option("The kind of every row of the outcomes, such as award.", metavar="KIND")
    ] = None,
    no_awards: Annotated[bool, option("The college gives no awards.", "--no-awards")] = False,
    headers: Annotated[
        list[str] | None, option("Such as courses.grade=Ocena.", "--header", metavar="SETTING=COLUMN")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, option("Where the files leave it in doubt.")] = None,
    encoding: Annotated[str | None, option("If accented letters come out wrong.")] = None,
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
    draft = Service(config=config).init(
        file,
        force=force,
        preset=preset,
        student_id=student_id,
        outcome=outcome,
        at_risk=at_risk,
        term=term,
        terms=terms,
        students=students,
        enrolments=enrolments,
        courses=courses,
        outcomes=outcomes,
        advisers=advisers,
        activity=activity,
        coursework=coursework,
        inputs=inputs or (),
        protected=protected or (),
        pass_mark=pass_mark,
        means=pairs(means, "--means", "GR=award"),
        outcome_kind=outcome_kind,
        no_awards=no_awards,
        headers=pairs(headers, "--header", "courses.grade=Ocena"),
        decimal=decimal,
        encoding=encoding,
    )
    path = config or DEFAULT_CONFIG
    if not draft:
        say(f"Wrote {path}. Next: `scorer migrate`, each `scorer load` at its top, and `scorer run`.")
        return
    print_guesses(draft)
    print_questions(draft, path)
    named = f" --config {shlex.quote(str(config))}" if config else ""
    steps = [f"load {kind} {shlex.quote(str(each))}{named}" for kind, each in draft.files.items()]
    first = "Answer the questions above" if draft.questions else "Read it through"
    say("\n  scorer ".join([f"\nWrote {path}. {first}, and then:", "migrate", *steps, f"run{named}"]))


def pairs(texts: list[str] | None, name: str, example: str) -> dict[str, str]:
    found = [text.rpartition("=") for text in texts or ()]
    if not all(key and value for key, _, value in found):
        raise ScorerError(f"{name} takes two things joined by =, such as {name} {example}.")
    return {key.strip(): value.strip() for key, _, value in found}


def print_guesses(draft: "Draft") -> None:
    config, rows = draft.config(), []
    for guess in draft.kept:
        column = config.columns[guess.name]
        use = "input" if column.may_be_reason else "input, never a reason"
        use = "protected" if column.protected else "stored only" if guess.doubt else use
        notes = [*guess.notes, *(f"{marker} means unknown" for marker in column.unknown)]
        rows.append(
            [guess.name, use, column.kind, column.branch, config.known_at(guess.name), "; ".join(notes)]
        )
    print_table(["column", "use", "kind", "branch", "known at", "note"], rows)
    if left_out := [[guess.name, guess.left_out] for guess in draft.guesses if guess.left_out]:
        say()
        print_table(["left out, and never stored", "why"], left_out)
    if found := draft.found_headers:
        say()
        print_table(["setting", "read from the column"], found.items())
    for note in draft.remarks:
        say(f"\n{note}")


def print_questions(draft: "Draft", path: Path) -> None:
    if doubts := [[guess.name, guess.doubt] for guess in draft.kept if guess.doubt]:
        say("\nThese columns could be protected ones, so the model reads none until you say so:\n")
        print_table(["stored only", "why"], doubts)
        say(
            f"\nTo use one, set its input = true in {path}. Or repeat this command with, for example, "
            f"--force --input {shlex.quote(str(doubts[0][0]))}. "
            "To audit one for fairness, use --protected instead."
        )
    if questions := draft.questions:
        say(f'\nEach "?" in {path} is a question, and its file will not load until you have answered it:\n')
        for question in questions:
            say(f"  {question}")
