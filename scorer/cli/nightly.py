"""The run and migrate commands."""

import typer

commands = typer.Typer()
