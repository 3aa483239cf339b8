"""The backtest command."""

from pathlib import Path
from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, read_config
from scorer.store.connection import open_database
from scorer.terminal import say

commands = typer.Typer()


@commands.command()
def backtest(
    terms: Annotated[int, typer.Option(min=1, help="How many of the latest terms with known outcomes.")] = 4,
    checkpoint: Annotated[
        str | None, typer.Option(help="term_start, in_term or term_end. The default is all.")
    ] = None,
    family: Annotated[str | None, typer.Option(help="The model family. The default is the config's.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a .json or .html file.")
    ] = None,
    config_path: ConfigPath = None,
) -> None:
    """Replay past terms forward in time, beside simple baselines. Publishes nothing."""
    from scorer.config import parse_config
    from scorer.reports.backtest import run_backtest
    from scorer.reports.backtest_report import print_backtest, write_html, write_json
    from scorer.reports.examples import choose_checkpoints, read_loaded_records
    from scorer.reports.page import check_output
    from scorer.reports.splits import require_calendar

    config = read_config(config_path)
    require_calendar(config)
    if family:
        config = parse_config(config.with_family(family).model_dump(), "--family")
    writers = {".json": write_json, ".html": write_html}
    check_output(output, list(writers))

    with open_database() as connection:
        records = read_loaded_records(connection, config)
    result = run_backtest(records, config, choose_checkpoints(records, config, checkpoint), terms)
    print_backtest(result, config)
    if output:
        writers[output.suffix.lower()](result, config, output)
        say(f"Wrote {output}.")
