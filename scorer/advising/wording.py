"""How figures and codes are put to people, alike in the terminal and on the page."""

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


def risk_meaning(at_risk_outcome: str | None, term_code: str | None) -> str:
    """With a calendar, the label is derived, and many students who get it come back later."""
    if term_code is not None:
        return "the estimated chance of being neither enrolled nor graduated at the horizon, by default a year on"
    return f'the estimated chance of the outcome "{at_risk_outcome}"'
