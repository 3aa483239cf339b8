"""Commands for those who act on the list: list, explain, serve, grants and erase."""

import typer

commands = typer.Typer()
