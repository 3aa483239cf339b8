"""Commands for deans: forecast and impact."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.cli.options import ConfigPath, TargetName, read_config
from scorer.store.connection import open_as_reader, open_database
from scorer.terminal import say

if TYPE_CHECKING:
    from scorer.reports.brief import Brief
    from scorer.store.connection import Connection

commands = typer.Typer()

Page = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Also write an HTML page to pass on, with rounded figures."),
]


@commands.command()
def forecast(target: TargetName = "main", output: Page = None, config_path: ConfigPath = None) -> None:
    """Show how many of today's students will stay, by programme."""
    from scorer.reports.forecast import forecast_brief, forecast_targets, read_forecast
    from scorer.reports.page import check_output, write_page

    check_output(output)
    with open_database() if output else open_as_reader() as connection:
        _print(connection, forecast_brief(read_forecast(connection, target)))
        if others := [name for name in forecast_targets(connection) if name != target]:
            say(f"For another forecast, add --target with one of: {', '.join(others)}.")
        if output:
            brief = forecast_brief(read_forecast(connection, target, disclosed=True))
            write_page(output, "brief.html", read_config(config_path), brief=brief)
            say(f"Wrote {output}.")


@commands.command()
def impact(output: Page = None, config_path: ConfigPath = None) -> None:
    """Show whether the students whom staff tried to reach stayed more often."""
    from scorer.reports.impact import impact_brief, read_impact
    from scorer.reports.page import check_output, write_page

    check_output(output)
    with open_database() if output else open_as_reader() as connection:
        own, disclosed = read_impact(connection, lambda: read_config(config_path))
        _print(connection, impact_brief(own))
    if output:
        write_page(output, "brief.html", read_config(config_path), brief=impact_brief(disclosed))
        say(f"Wrote {output}.")


def _print(connection: "Connection", brief: "Brief") -> None:
    from scorer.advising.queries import published_run
    from scorer.advising.wording import SIMULATED

    if run := published_run(connection):
        for line in filter(None, (run["simulated"] and SIMULATED, run["warning"])):
            say(f"{line}\n")
    brief.print()
