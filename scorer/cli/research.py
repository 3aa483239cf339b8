"""Commands that study the data and the families: analyze and compare."""

import typer

commands = typer.Typer()
