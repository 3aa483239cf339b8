"""Commands about all that is held on one student: export and erase."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from scorer.advising import exports
from scorer.cli.options import StudentId, UnusedConfig
from scorer.store.connection import open_database
from scorer.terminal import say
from scorer.wording import printable

commands = typer.Typer()


@commands.command()
def export(
    student_id: StudentId,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    _config: UnusedConfig = None,
) -> None:
    """Print all that is held on one student, as JSON."""
    from scorer.advising import privacy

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
    from scorer.advising import privacy

    with open_database() as connection:
        if sys.stdin.isatty() and not yes and (student := privacy.find_student(connection, student_id)):
            typer.confirm(printable(f"Erase {student.name or student_id} for good?"), abort=True)
        erasure = privacy.erase(connection, student_id)
    if erasure is None:
        say("That student was erased before.")
        return
    say("Erased. Later loads will skip this student, and the next run will replace the models.")
    say(f"Mentions removed from notes on other students: {erasure.mentions_removed}.")
    say(f"Stored models deleted: {erasure.models_deleted}.")
    say("Your source files, exports and backups still hold the student.")
