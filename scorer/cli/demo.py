"""The demo command."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from scorer.demo.files import find_files
from scorer.errors import ScorerError

commands = typer.Typer()

STUDENTS = 1_000


@commands.command()
def demo(
    preset: Annotated[
        str | None, typer.Argument(help="A public data set: oulad, portalegre or midfield.")
    ] = None,
    path: Annotated[Path | None, typer.Argument(help="Its file or folder.")] = None,
    students: Annotated[
        int | None,
        typer.Option(min=100, max=2_000_000, help=f"Simulated current students. The default is {STUDENTS}."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, help="Picks the simulated college, or whose outcomes portalegre hides."),
    ] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The last date that oulad or midfield replays."),
    ] = None,
) -> None:
    """Run the whole job on a simulated college, or on a public data set.

    Each demo has a database of its own in the private cluster. With SCORER_DATABASE_URL set it uses that
    database, which must be empty or hold an earlier demo. It replaces that demo.
    """
    name = "simulated" if preset is None else preset.casefold()
    files = {} if preset is None else find_files(name, path)
    for option, value, demos in (
        ("--students", students, ["simulated"]),
        ("--seed", seed, ["simulated", "portalegre"]),
        ("--as-of", as_of, ["midfield", "oulad"]),
    ):
        if value is not None and name not in demos:
            raise ScorerError(f"{option} does not apply to the {name} demo.")

    from scorer.demo import scenes
    from scorer.demo.show import show

    if name == "portalegre":
        show(scenes.portalegre(files, seed or 0))
    elif name == "midfield":
        show(scenes.midfield(files, as_of.date() if as_of else None))
    elif name == "oulad":
        show(scenes.oulad(files, as_of.date() if as_of else None))
    else:
        show(scenes.simulated(students or STUDENTS, seed or 0))
