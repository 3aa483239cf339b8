"""What the guards and monitors find, at three levels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from scorer.errors import ScorerError

# `stop` holds the night. `act` needs a person, and is sent once. `note` is a standing fact, never sent.
Level = Literal["stop", "act", "note"]
Status = Literal["ok", "alert", "insufficient_data"]


@dataclass(frozen=True)
class Finding:
    """What changed, and what to do. It goes to logs, webhooks and BI tools, so it tells of no one student.

    Its kind and subject make it the same finding from one night to the next.
    """

    kind: str
    subject: str
    message: str
    level: Level = "act"
    # What to do, where the message does not say. It is dropped once a change is accepted.
    advice: str = ""
    # For a stop that would recur: a key for each part of the change, with the students that it touches.
    # Once accepted, it stops no night until it has another part, or grows.
    parts: Mapping[str, int] = field(default_factory=dict, compare=False)

    @property
    def text(self) -> str:
        """The message with its advice."""
        return f"{self.message} {self.advice}".strip()


class Stopped(ScorerError):
    """The guards held the night. Its message is that of its findings."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(" ".join(finding.text for finding in self.findings))


def status_of(value: float | None, alarming: bool = False) -> Status:
    """The status of one figure of drift, fairness or performance."""
    return "insufficient_data" if value is None else "alert" if alarming else "ok"
