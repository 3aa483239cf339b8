"""Stores what the guards and monitors find."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
from psycopg import sql

from scorer.findings import Finding
from scorer.progress import log
from scorer.store.bulk import copy_in
from scorer.store.connection import Connection
from scorer.wording import printable


def record_findings(connection: Connection, run_id: int, target: str, findings: Iterable[Finding]) -> None:
    """Stores and logs, in order, each that the run has not already raised."""
    for finding in findings:
        added = connection.execute(
            """
            INSERT INTO scorer.alerts (run_id, target, kind, subject, message)
            SELECT %(run_id)s, %(target)s, %(kind)s, %(subject)s, %(message)s
            WHERE NOT EXISTS (
                SELECT FROM scorer.alerts
                WHERE (run_id, kind, subject, message) = (%(run_id)s, %(kind)s, %(subject)s, %(message)s)
            )
            """,
            {"run_id": run_id, "target": target, **vars(finding)},
        )
        if added.rowcount:
            log.warning("Alert (%s): %s", finding.kind, printable(finding.message))


def write_figures(
    connection: Connection, table: str, run_id: int, target: str, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Adds one run's rows to `drift`, `fairness` or `performance`."""
    if rows:
        keyed = pa.Table.from_pylist([{"run_id": run_id, "target": target, **row} for row in rows])
        copy_in(connection, sql.Identifier("scorer", table), keyed)
