"""How figures and codes are put to people, alike in the terminal and on the page."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

SIMULATED = "Simulated college: these students and their records are made up."
ASSOCIATIONS = "Reasons are patterns in past students' records, not causes."
NOBODY_CURRENT = "Nobody has a course in progress, so nobody is scored until the next term begins."
# A rise in risk from which a student is due. sql/views/60_due.sql has the same figure.
SHARP_RISE = 0.1

# Where a student stands, or why they left the list.
STATES = {
    "listed": "On the list",
    "added": "Added to the list",
    "snoozed": "Snoozed",
    "not_listed": "Not on the list",
    "unscored": "Could not be scored",
    "not_current": "Not a current student",
    "award": "Graduated",
    "withdrawn": "Withdrew",
    "transfer": "Transferred",
    "excluded": "Not to be contacted",
    "outcome_recorded": "Outcome recorded",
    "not_enrolled": "No longer a current student",
    "below_cut": "Others now rank higher",
}
# What came of a contact. The first three count as reaching the student.
OUTCOMES = {
    "reached": "Reached",
    "referred": "Reached and referred",
    "declined": "Reached, wants no help",
    "no_answer": "No answer",
    "left_message": "Left a message",
    "wrong_details": "Wrong number or address",
}
DUE = {
    "follow_up": "Follow-ups",
    "risen": "Risen sharply",
    "new": "New since last look",
    "not_reached": "Not yet reached",
}
CHECKPOINTS = {"term_start": "start of term", "in_term": "during the term", "term_end": "end of term"}


def percent(probability: float | None) -> str:
    """Never 0% or 100%, which would claim a certainty that no model has."""
    if probability is None:
        return ""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def points(change: float | None) -> str:
    """A change of probability, in percentage points."""
    if change is None:
        return ""
    return f"{round(change * 100):+d}" if round(change * 100) else "0"


def day(value: date | None) -> str:
    """Such as 3 Mar 2026, with the time where there is one."""
    if isinstance(value, datetime):
        return f"{day(value.date())}, {value:%H:%M %Z}"
    return f"{value.day} {value:%b %Y}" if value else ""


def words(code: str | None) -> str:
    """A code with spaces for its underscores."""
    return (code or "").replace("_", " ")


def state(code: str) -> str:
    """Where a student stands, or why they left the list."""
    return STATES.get(code, words(code))


def checkpoint(name: str) -> str:
    """The moment at which a score was made."""
    return CHECKPOINTS.get(name, words(name))


def effect(log_odds: float) -> str:
    """How far a part of the record moves the risk. A lot is more than doubling or halving the odds."""
    if abs(log_odds) < 0.05:
        return "No effect"
    amount = " a little" if abs(log_odds) < 0.25 else " a lot" if abs(log_odds) > 0.7 else ""
    return ("Raises" if log_odds > 0 else "Lowers") + amount


def risk_meaning(run: Mapping[str, Any]) -> str:
    """What the published run's risk means, in words that follow "Risk is"."""
    return f"the estimated chance of {run['meaning']}"


def outcome(name: str, run: Mapping[str, Any]) -> str:
    """One of the target's classes."""
    return "not enrolled" if run["horizon"] and name == "dropout" else words(name)
