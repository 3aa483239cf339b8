"""The backtest command."""

from pathlib import Path
from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, read_config
from scorer.errors import ScorerError
from scorer.progress import step
from scorer.store.connection import open_database
from scorer.store.demo import check_same_origin
from scorer.terminal import say

commands = typer.Typer()


@commands.command()
def backtest(
    terms: Annotated[int, typer.Option(min=1, help="How many of the latest terms with known outcomes.")] = 4,
    checkpoint: Annotated[
        str | None, typer.Option(help="term_start or term_end. The default is both.")
    ] = None,
    family: Annotated[str | None, typer.Option(help="The model family. The default is the config's.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a .json or .html file.")
    ] = None,
    config_path: ConfigPath = None,
) -> None:
    """Replay past terms forward in time, beside simple baselines. Publishes nothing."""
    from scorer.config import parse_config
    from scorer.records.snapshot import read_records
    from scorer.reports.backtest import run_backtest
    from scorer.reports.backtest_report import print_backtest, write_html, write_json
    from scorer.reports.page import check_output
    from scorer.reports.splits import require_calendar

    config = read_config(config_path)
    require_calendar(config)
    if family:
        config = parse_config(config.with_family(family).model_dump(), "--family")
    names = config.target.checkpoint_names
    if checkpoint not in (None, *names):
        raise ScorerError(f"There is no checkpoint {checkpoint!r}. Choose {' or '.join(names)}.")
    writers = {".json": write_json, ".html": write_html}
    check_output(output, list(writers))

    with open_database() as connection, step("Reading the records"):
        check_same_origin(connection, config.demo)
        records = read_records(connection, config)
    result = run_backtest(records, config, [checkpoint] if checkpoint else names, terms)
    print_backtest(result, config)
    if output:
        writers[output.suffix.lower()](result, config, output)
        say(f"Wrote {output}.")
