"""The models command."""

import typer

commands = typer.Typer()
