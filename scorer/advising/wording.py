"""How figures and codes are put to people, alike in the terminal and on the page."""

from collections.abc import Mapping
from typing import Any

SIMULATED = "Simulated college: these students and their records are made up."
ASSOCIATIONS = "Reasons and contributions are associations in past records, not causes."

DEPARTURES = {
    "award": "Graduated",
    "withdrawn": "Withdrew",
    "transfer": "Transferred",
    "excluded": "Not to be contacted",
    "outcome_recorded": "Outcome recorded",
    "not_enrolled": "No longer enrolled",
    "unscored": "Could not be scored",
    "below_cut": "Others now rank higher",
    "snoozed": "Snoozed",
}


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


def words(code: str | None) -> str:
    return (code or "").replace("_", " ")


def departure(code: str) -> str:
    return DEPARTURES.get(code, words(code))


def risk_meaning(run: Mapping[str, Any]) -> str:
    """What the published run's risk means, in words that follow "Risk is"."""
    return f"the estimated chance of {run['meaning']}"


def outcome(name: str, run: Mapping[str, Any]) -> str:
    return "not enrolled" if run["horizon"] and name == "dropout" else name
