"""What several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scorer.config import Config

CONFIG_VARIABLE = "SCORER_CONFIG"
DEFAULT_CONFIG = Path("scorer.toml")

ConfigPath = Annotated[
    Path | None,
    typer.Option("--config", envvar=CONFIG_VARIABLE, help="The config file. The default is ./scorer.toml."),
]
# For a command that needs no config, so that a script can pass the same options to all.
UnusedConfig = Annotated[Path | None, typer.Option("--config", hidden=True)]


def hand_down(path: Path | None) -> None:
    """Makes a --config given before a subcommand that subcommand's default."""
    if path:
        os.environ[CONFIG_VARIABLE] = str(path)


def read_config(path: Path | None) -> "Config":
    """The config that was named, else the working directory's, else that of the demo in the database."""
    from scorer.config import load_config, parse_config
    from scorer.database.demo import stored_demo_config

    if path is None and not DEFAULT_CONFIG.exists() and (settings := stored_demo_config()):
        return parse_config(settings, "the demo's config")
    return load_config(path or DEFAULT_CONFIG)
