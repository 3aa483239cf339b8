"""Stores what the guards and monitors find."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scorer.findings import Finding
from scorer.progress import log
from scorer.store.bulk import copy_rows
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.wording import printable


def record_findings(connection: Connection, run_id: int, target: str, findings: Iterable[Finding]) -> None:
    """Stores and logs, in order, each that the run has not already raised."""
    for finding in findings:
        added = connection.execute(
            query("findings.add"),
            vars(finding) | {"run_id": run_id, "target": target, "message": finding.text},
        )
        # A stop is told as the run's error.
        if added.rowcount and finding.level == "act":
            log.warning("Needs action (%s): %s", finding.kind, printable(finding.text))
        elif added.rowcount and finding.level == "note":
            log.info("Note (%s): %s", finding.kind, printable(finding.text))


def write_figures(
    connection: Connection, table: str, run_id: int, target: str, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Adds one run's rows to `drift`, `fairness` or `performance`."""
    copy_rows(connection, table, [{"run_id": run_id, "target": target, **row} for row in rows])
