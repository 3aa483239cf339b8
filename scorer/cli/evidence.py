"""The backtest command."""

import typer

commands = typer.Typer()
