"""Whether the published list can be used and what needs a person, from the database alone."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from psycopg.rows import class_row

from scorer.errors import ScorerError
from scorer.findings import Level
from scorer.store.connection import Connection
from scorer.store.queries import query


class RunState(NamedTuple):
    """A run as `scorer status` shows it."""

    run_id: int
    status: str
    as_of: date
    replay: bool
    started_at: datetime
    finished_at: datetime | None
    error: str | None
    students_scored: int | None
    students_listed: int | None
    demo: str | None
    worker: dict[str, Any] | None


class StandingFinding(NamedTuple):
    """A row of the view `findings`."""

    position: int
    level: Level
    open: bool
    target: str
    kind: str
    subject: str
    message: str
    since: date
    acknowledged_by: str | None


@dataclass(frozen=True)
class Status:
    """The view `list_status`, with the runs and findings behind it."""

    # ok, needs_action, stale, failed or no_run.
    state: str
    stale_at: datetime | None
    records_changed_on: date | None
    now: datetime
    published: RunState | None
    # The latest failure, unless a run has succeeded since.
    failed: RunState | None
    running: RunState | None
    findings: list[StandingFinding]


def read_status(connection: Connection) -> Status:
    """Reads twice where it finds a failure: a run that ends during the first reading looks killed."""
    status = _read(connection)
    return _read(connection) if status.failed else status


def _read(connection: Connection) -> Status:
    [(state, stale_at, changed_on, now)] = connection.execute(query("findings.list_status"))
    rows = connection.cursor(row_factory=class_row(RunState)).execute(query("findings.latest_runs"))
    runs = {run.status: run for run in rows}
    failed = runs.get("failed") if state == "failed" else None
    findings = [StandingFinding(*row) for row in connection.execute(query("findings.standing"))]
    return Status(
        state, stale_at, changed_on, now, runs.get("succeeded"), failed, runs.get("running"), findings
    )


def acknowledge(connection: Connection, numbers: Collection[int] | None = None) -> list[StandingFinding]:
    """Closes the findings with these numbers, or all that need action, for as long as runs raise them.

    Returns them. Raises a ScorerError, and closes none, if a number is not that of an `act` finding.
    """
    standing = {finding.position: finding for finding in read_status(connection).findings}
    if numbers is None:
        numbers = [number for number, each in standing.items() if each.open and each.level == "act"]
    for number in numbers:
        if number not in standing:
            raise ScorerError(f"There is no finding {number}. `scorer status` shows their numbers.")
        if standing[number].level != "act":
            why = "a note, and needs nothing" if standing[number].level == "note" else "closed by a good run"
            raise ScorerError(f"Finding {number} cannot be acknowledged: it is {why}.")
    with connection.transaction():
        for number in numbers:
            connection.execute(query("findings.acknowledge"), standing[number]._asdict())
    return [standing[number] for number in numbers]
