"""The status and acknowledge commands."""

import json
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from scorer.cli.options import UnusedConfig
from scorer.errors import ScorerError
from scorer.store.connection import open_database
from scorer.terminal import say

if TYPE_CHECKING:
    from scorer.monitoring.status import StandingFinding, Status

commands = typer.Typer()

VERDICTS = {
    "ok": "OK",
    "needs_action": "NEEDS ACTION: see the findings below. Mend each, or run `scorer acknowledge NUMBER`.",
    "stale": "STALE: a run is overdue. Is `scorer worker` or the cron job running?",
    "failed": "FAILED: the last run did not publish.",
    "no_run": "NO RUN: nothing is published yet. Run `scorer run`.",
}


def _in_words(span: timedelta) -> str:
    minutes = max(0, span // timedelta(minutes=1))
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{span.days} days"


def _describe(status: "Status") -> None:
    def when(moment: datetime) -> str:
        return f"{moment.astimezone():%Y-%m-%d %H:%M %Z} ({_in_words(status.now - moment)} ago)"

    say(VERDICTS[status.state])
    if run := status.running:
        say(f"Running:   run {run.run_id}, started {when(run.started_at)}")
    if run := status.failed:
        say(f"Failed:    run {run.run_id}, started {when(run.started_at)}")
    if run := status.published:
        notes = [f"as of {run.as_of}" + (" (a replay of a past date)" if run.replay else "")]
        notes += [f"{run.demo} demo"] if run.demo else []
        say(f"Published: run {run.run_id}, finished {when(run.finished_at or run.started_at)}")
        say(f"           {', '.join(notes)}: {run.students_scored:,} scored, {run.students_listed:,} listed")
    if status.records_changed_on:
        say(f"Records:   last changed on {status.records_changed_on}")
    say(f"Findings:  {len(status.findings) or 'none'}")
    for finding in status.findings:
        say(_line(finding))


def _line(finding: "StandingFinding") -> str:
    state = f"acknowledged by {finding.acknowledged_by}" if finding.acknowledged_by else finding.level
    return f"  {finding.position}. [{state}, since {finding.since}] {finding.message}"


def _as_json(status: "Status") -> str:
    runs = {"published": status.published, "failed": status.failed, "running": status.running}
    report = {
        "state": status.state,
        "stale_at": status.stale_at,
        "records_changed_on": status.records_changed_on,
        **{name: run and run._asdict() for name, run in runs.items()},
        "alerts": [finding._asdict() for finding in status.findings],
    }
    return json.dumps(report, indent=2, default=lambda moment: moment.isoformat())


@commands.command()
def status(
    json_wanted: Annotated[bool, typer.Option("--json", help="Print JSON, for a monitoring tool.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 for notes and acknowledged findings too.")
    ] = False,
    _config: UnusedConfig = None,
) -> None:
    """Show the last run, its age and its findings.

    Exits with 1 if a finding needs action, the last run failed, a run is overdue, or nothing is published.
    """
    from scorer.monitoring.status import read_status

    with open_database() as connection:
        found = read_status(connection)
    if json_wanted:
        print(_as_json(found))
    else:
        _describe(found)
    if found.state != "ok" or (strict and found.findings):
        raise typer.Exit(1)


@commands.command()
def acknowledge(
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[NUMBER]...", help="As `scorer status` shows them.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every finding that needs action.")] = False,
    _config: UnusedConfig = None,
) -> None:
    """Say that you have seen to a finding. It stays in view, and no longer needs action."""
    from scorer.monitoring import status as findings

    if bool(numbers) == everything:
        raise ScorerError("Give either the numbers that `scorer status` shows, or --all.")
    with open_database() as connection:
        closed = findings.acknowledge(connection, numbers or None)
    for finding in closed:
        say(f"Acknowledged: {finding.message}")
    if not closed:
        say("No finding needs action.")
