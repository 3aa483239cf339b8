"""Things that a person should look at, though the run went on."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "alert", "insufficient_data"]


@dataclass(frozen=True)
class Finding:
    """It goes to logs, webhooks and BI tools, so no part of it holds a student's data."""

    kind: str
    subject: str
    message: str


def status_of(value: float | None, alarming: bool = False) -> Status:
    return "insufficient_data" if value is None else "alert" if alarming else "ok"
