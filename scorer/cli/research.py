"""Commands that study the data and the families: analyze and compare."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.advising.wording import SIMULATED
from scorer.cli.options import ConfigPath, read_config
from scorer.store.connection import open_database
from scorer.terminal import say

if TYPE_CHECKING:
    from scorer.config import Config

commands = typer.Typer()

Checkpoint = Annotated[str | None, typer.Option(help="Whose examples to use. The default is the last.")]
Report = Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The HTML report to write.")]


@commands.command()
def analyze(
    checkpoint: Checkpoint = None,
    paper: Annotated[
        bool,
        typer.Option(
            "--paper", help="Read every column as raw numbers, as the MBDNN paper does. For reproduction."
        ),
    ] = False,
    threshold: Annotated[
        float, typer.Option(min=0.1, max=1, help="The association at which columns count as redundant.")
    ] = 0.8,
    output: Report = Path("analysis.html"),
    config_path: ConfigPath = None,
) -> None:
    """Find which columns go together, and which move the risk."""
    from scorer.reports.page import check_output

    check_output(output)
    config = read_config(config_path)
    from scorer.reports.analysis.measuring import analyse
    from scorer.reports.analysis.report import print_analysis, write_report
    from scorer.reports.analysis.storing import store_analysis
    from scorer.reports.examples import choose_checkpoints, read_loaded_records

    with open_database() as connection:
        records = read_loaded_records(connection, config)
        checkpoint = choose_checkpoints(records, config, checkpoint)[-1]
        analysis = analyse(connection, records, config, checkpoint, "paper" if paper else "sound", threshold)
        store_analysis(connection, analysis)
    warn_if_simulated(config)
    print_analysis(analysis)
    write_report(output, config, analysis)
    say(f"Wrote {output}, and the views that student_risk.analyses lists.")


@commands.command()
def compare(
    family: Annotated[
        list[str] | None,
        typer.Option(help="A family, or all. Repeat it, or use commas. The default is the config's."),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(help="A baseline such as knn, svc or xgboost, or none. The default is all."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(help="The model to test the others against. The default is the config's family."),
    ] = None,
    splits: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="How many random splits (5), or with a calendar past terms (4)."),
    ] = None,
    checkpoint: Checkpoint = None,
    output: Report = Path("comparison.html"),
    config_path: ConfigPath = None,
) -> None:
    """Compare families and baselines on the same splits. Publishes nothing."""
    from scorer.reports.page import check_output

    check_output(output)
    config = read_config(config_path)
    from scorer.reports.comparison.contest import line_up, run_contest
    from scorer.reports.comparison.report import print_contest, write_report
    from scorer.reports.examples import choose_checkpoints, read_loaded_records

    lineup = line_up(config, family or (), baseline or (), against)
    with open_database() as connection:
        records = read_loaded_records(connection, config)
    checkpoint = choose_checkpoints(records, config, checkpoint)[-1]
    contest = run_contest(records, config, lineup, checkpoint, splits)
    warn_if_simulated(config)
    print_contest(contest)
    write_report(output, config, contest)
    say(f"Wrote {output}.")


def warn_if_simulated(config: "Config") -> None:
    if config.demo == "simulated":
        say(SIMULATED)
