"""Commands for deans: forecast and impact."""

import typer

commands = typer.Typer()
