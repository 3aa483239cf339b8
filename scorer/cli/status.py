"""The status command."""

import json
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.cli.options import UnusedConfig
from scorer.store.connection import open_database
from scorer.terminal import say

if TYPE_CHECKING:
    from scorer.monitoring.status import Status

commands = typer.Typer()

VERDICTS = {
    "ok": "OK",
    "stale": "STALE: a run is overdue. Is `scorer worker` or the cron job running?",
    "failed": "FAILED: the last run did not publish.",
    "no_run": "NO RUN: nothing is published yet. Run `scorer run`.",
}


def in_words(span: timedelta) -> str:
    minutes = max(0, span // timedelta(minutes=1))
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{span.days} days"


def describe(status: "Status") -> None:
    def when(moment: datetime) -> str:
        return f"{moment.astimezone():%Y-%m-%d %H:%M %Z} ({in_words(status.now - moment)} ago)"

    say(VERDICTS[status.state])
    if run := status.running:
        say(f"Running:   run {run.run_id}, started {when(run.started_at)}")
    if run := status.failed:
        say(f"Failed:    run {run.run_id}, started {when(run.started_at)}\n           {run.error}")
    if run := status.published:
        notes = [f"as of {run.as_of}" + (" (a replay of a past date)" if run.replay else "")]
        notes += [f"{run.demo} demo"] if run.demo else []
        say(f"Published: run {run.run_id}, finished {when(run.finished_at or run.started_at)}")
        say(f"           {', '.join(notes)}: {run.students_scored:,} scored, {run.students_listed:,} listed")
        say(f"Alerts:    {len(status.alerts) or 'none'}")
        for alert in status.alerts:
            say(f"  [{alert.kind}] {alert.message}")


def as_json(status: "Status") -> str:
    runs = {"published": status.published, "failed": status.failed, "running": status.running}
    report = {
        "state": status.state,
        "stale_at": status.stale_at,
        **{name: run and run._asdict() for name, run in runs.items()},
        "alerts": [alert._asdict() for alert in status.alerts],
    }
    return json.dumps(report, indent=2, default=lambda moment: moment.isoformat())


@commands.command()
def status(
    json_wanted: Annotated[bool, typer.Option("--json", help="Print JSON, for a monitoring tool.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for open alerts too.")] = False,
    _config: UnusedConfig = None,
) -> None:
    """Show the last run, its age and open alerts.

    Exits with 1 if the last run failed, a run is overdue, or nothing is published.
    """
    from scorer.monitoring.status import read_status

    with open_database() as connection:
        found = read_status(connection)
    if json_wanted:
        print(as_json(found))
    else:
        describe(found)
    if found.state != "ok" or (strict and found.alerts):
        raise typer.Exit(1)
