"""Things that a person should look at, though the run went on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scorer.database.connection import Connection
from scorer.terminal import log, printable

Status = Literal["ok", "alert", "insufficient_data"]


@dataclass(frozen=True)
class Alert:
    """It goes to logs, webhooks and BI tools, so no part of it holds a student's data."""

    kind: str
    subject: str
    message: str


def status_of(value: float | None, alarming: bool = False) -> Status:
    return "insufficient_data" if value is None else "alert" if alarming else "ok"


def record_alerts(connection: Connection, run_id: int, alerts: Iterable[Alert]) -> None:
    """Stores and logs, in order, each that the run has not already raised."""
    for alert in alerts:
        added = connection.execute(
            """
            INSERT INTO scorer.alerts (run_id, kind, subject, message)
            SELECT %s::int, %s::text, %s::text, %s::text
            EXCEPT SELECT run_id, kind, subject, message FROM scorer.alerts WHERE run_id = %s
            """,
            (run_id, alert.kind, alert.subject, alert.message, run_id),
        )
        if added.rowcount:
            log.warning("Alert (%s): %s", alert.kind, printable(alert.message))
