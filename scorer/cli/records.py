"""Commands that bring records in: init and load."""

import typer

commands = typer.Typer()
