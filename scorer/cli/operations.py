"""Commands that keep the service running: worker and status."""

import typer

commands = typer.Typer()
