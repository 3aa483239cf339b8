"""The migrate and run commands."""

from datetime import datetime
from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, UnusedConfig
from scorer.service import Service
from scorer.terminal import say

commands = typer.Typer()


@commands.command()
def migrate(_config: UnusedConfig = None) -> None:
    """Create or upgrade the schema."""
    Service().migrate()
    say("The schema is up to date.")


@commands.command()
def run(
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Use only what was known on this date."
        ),
    ] = None,
    family: Annotated[str | None, typer.Option(help="Use this model family instead of the config's.")] = None,
    retrain: Annotated[bool, typer.Option("--retrain", help="Train even if nothing has changed.")] = False,
    accept_change: Annotated[
        bool, typer.Option("--accept-change", help="Accept as real a change that stopped the last run.")
    ] = False,
    config_path: ConfigPath = None,
) -> None:
    """Run the nightly job once: train, score and publish."""
    Service(config=config_path).run(as_of, family=family, retrain=retrain, accept_change=accept_change)
