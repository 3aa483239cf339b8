"""Records contacts and overrides, through the views that decide whom a login may write about."""

from datetime import date, timedelta

from scorer.errors import ScorerError
from scorer.store.connection import Connection

CHANNELS = ("meeting", "phone", "email", "message", "other")
LONGEST_TEXT = 4000
LONGEST_OVERRIDE = timedelta(days=365)


def today(connection: Connection) -> date:
    """The server's, by which overrides expire."""
    return connection.execute("SELECT current_date").fetchall()[0][0]


def check_length(text: str, what: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise ScorerError(f"The {what} has {len(text):,} characters. Keep it to {LONGEST_TEXT:,}.")


def log_contact(connection: Connection, student_id: str, contacted_on: date, channel: str, note: str) -> None:
    if channel not in CHANNELS:
        raise ScorerError(f"Choose how the contact was made: {', '.join(CHANNELS)}.")
    # The adviser's day may begin before the server's.
    if not date(1900, 1, 1) <= contacted_on <= today(connection) + timedelta(days=1):
        raise ScorerError("Give the day on which the contact took place. It cannot be in the future.")
    check_length(note, "note")
    connection.execute(
        "INSERT INTO student_risk.outreach (student_id, contacted_on, channel, note) VALUES (%s, %s, %s, %s)",
        [student_id, contacted_on, channel, note],
    )


def override(
    connection: Connection, student_id: str, kind: str, reason: str, expires_on: date | None
) -> None:
    """`snooze` and `add` need an expiry. `end` cancels the one that stands."""
    if kind not in ("snooze", "add", "end"):
        raise ScorerError("Choose whether to snooze the student, add them, or end an override.")
    if not reason.strip():
        raise ScorerError("Give a reason, for whoever reads this next.")
    check_length(reason, "reason")
    if kind == "end":
        expires_on = None
    elif expires_on is None or not timedelta(0) < expires_on - today(connection) <= LONGEST_OVERRIDE:
        raise ScorerError("Choose an end date after today and within a year.")
    connection.execute(
        "INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on) VALUES (%s, %s, %s, %s)",
        [student_id, kind, reason, expires_on],
    )
