"""Records contacts, overrides and visits, through the views that decide whom a login may write about."""

from contextlib import suppress
from datetime import date, timedelta

import psycopg

from scorer.advising import queries, wording
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

CHANNELS = ("meeting", "phone", "email", "message", "other")
LONGEST_TEXT = 4000
# How far back a contact may be dated, and how far ahead a follow-up or an override may reach.
YEAR = timedelta(days=365)


class Overtaken(ScorerError):
    """Somebody has decided about the student since the page was read."""


def today(connection: Connection) -> date:
    """The college's day."""
    return connection.execute("SELECT today FROM student_risk.college").fetchall()[0][0]


def log_contact(
    connection: Connection,
    student_id: str,
    contacted_on: date | None,
    channel: str,
    note: str = "",
    outcome: str = "reached",
    follow_up_on: date | None = None,
    entry_key: str | None = None,
    seen: int | None = None,
) -> None:
    """Adds a contact to the log. One that is sent again with the same `entry_key` is stored once.

    `seen` is the id of the latest contact that the sender knew of, or 0 for none. This raises `Overtaken`
    rather than cancel a follow-up that was set since.
    """
    now = today(connection)
    if channel not in CHANNELS:
        raise ScorerError("Choose how you got in touch.")
    if outcome not in wording.OUTCOMES:
        raise ScorerError("Choose what came of the contact.")
    if contacted_on is None or not now - YEAR <= contacted_on <= now:
        raise ScorerError("Give the day of the contact. It cannot be in the future, or over a year ago.")
    if follow_up_on and not contacted_on <= follow_up_on <= now + YEAR:
        raise ScorerError("Give a day to follow up that is not before the contact, and within a year.")
    _check_length(note, "note")
    row = [student_id, contacted_on, channel, note, outcome, follow_up_on, entry_key]
    with suppress(psycopg.errors.UniqueViolation), connection.transaction():
        connection.execute(query("caseloads.take_turn"), [student_id])
        before = _follow_up(connection, student_id, seen)
        connection.execute(query("caseloads.log_contact"), row)
        if follow_up_on and before.get("departure"):
            raise ScorerError("This student has left, so a follow-up would never come due. Clear its day.")
        planned = before.get("follow_up_on")
        if before.get("set_by") and _follow_up(connection, student_id, seen)["follow_up_on"] != planned:
            raise Overtaken(
                f"Nothing was saved, because {_who(connection, before['set_by'])} set a follow-up for "
                f"{wording.day(planned)} since you opened the page, and yours would replace it. Read it "
                "below, and send yours again with the day that should stand."
            )


def strike_out(connection: Connection, student_id: str, contact_id: int, reason: str) -> None:
    """Marks one of the student's contacts as wrong. It stays on record, and the first reason stands."""
    _check_reason(reason)
    if not queries.first(connection, query("caseloads.contact"), student_id, contact_id):
        raise ScorerError("This student has no such contact.")
    with suppress(psycopg.errors.UniqueViolation), connection.transaction():
        connection.execute(query("caseloads.strike_out"), [contact_id, reason])


def override(
    connection: Connection,
    student_id: str,
    kind: str,
    reason: str,
    expires_on: date | None,
    seen: int | None = None,
    entry_key: str | None = None,
    ending: str | None = None,
) -> None:
    """`snooze` and `add` need an expiry. `end` cancels the one that stands, if that is of the kind `ending`.

    `seen` is the id of the latest override that the sender knew of, or 0 for none. If there is a later one,
    this raises `Overtaken`. One that is sent again with the same `entry_key` is stored once.
    """
    if kind not in ("snooze", "add", "end"):
        raise ScorerError("Choose whether to snooze the student, add them, or end either.")
    _check_reason(reason)
    if kind == "end":
        expires_on = None
    elif expires_on is None or not timedelta(0) < expires_on - today(connection) <= YEAR:
        raise ScorerError("Choose an end date after today and within a year.")
    with connection.transaction():
        connection.execute(query("caseloads.take_turn"), [student_id])
        earlier = queries.rows(connection, query("caseloads.overrides"), student_id)
        if entry_key and any(row["entry_key"] == entry_key for row in earlier):
            return
        if earlier and seen is not None and earlier[0]["override_id"] != seen:
            raise Overtaken(
                f"Nothing was changed, because {_who(connection, earlier[0]['author'])} made a decision "
                "about this student since you opened the page. Read it below, and send yours again if it "
                "still applies."
            )
        if kind == "end" and ending and not any(row["standing"] and row["kind"] == ending for row in earlier):
            raise Overtaken(
                "Nothing was changed, because what you meant to end has run out since you opened the page."
            )
        connection.execute(query("caseloads.override"), [student_id, kind, reason, expires_on, entry_key])


def note_visit(connection: Connection, run_id: int) -> None:
    """Records that the reader has looked at this run's list."""
    with suppress(psycopg.errors.ReadOnlySqlTransaction), connection.transaction():
        connection.execute(query("caseloads.note_visit"), {"run": run_id})


def _follow_up(connection: Connection, student_id: str, seen: int | None) -> queries.Row:
    """Empty for a student whom the login may not see, and about whom it cannot write."""
    return queries.first(connection, query("caseloads.follow_up"), seen, student_id) or {}


def _who(connection: Connection, author: str) -> str:
    [(is_reader,)] = connection.execute("SELECT %s IN (current_user, session_user)", [author])
    return "you, in another tab," if is_reader else author


def _check_reason(reason: str) -> None:
    if not reason.strip():
        raise ScorerError("Give a reason, for whoever reads this next.")
    _check_length(reason, "reason")


def _check_length(text: str, what: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise ScorerError(f"The {what} has {len(text):,} characters. Keep it to {LONGEST_TEXT:,}.")
