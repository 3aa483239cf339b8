"""What several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.service import CONFIG_VARIABLE, Service

if TYPE_CHECKING:
    from scorer.config import Config

ConfigPath = Annotated[
    Path | None,
    typer.Option("--config", envvar=CONFIG_VARIABLE, help="The config file. The default is ./scorer.toml."),
]
# For a command that needs no config, so that a script can pass the same options to all.
UnusedConfig = Annotated[Path | None, typer.Option("--config", hidden=True)]
StudentId = Annotated[str, typer.Argument(metavar="ID", help="The student's id.")]
TargetName = Annotated[str, typer.Option(help="The main target, or one under [targets].")]


def hand_down(path: Path | None) -> None:
    """Makes a --config given before a subcommand that subcommand's default."""
    if path:
        os.environ[CONFIG_VARIABLE] = str(path)


def read_config(path: Path | None) -> "Config":
    """The config that was named, else the working directory's, else that of the demo in the database."""
    return Service(config=path).config
