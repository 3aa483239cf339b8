"""Orders terms and names their seasons, from dates alone: a term's code says nothing reliable."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

YEAR_DAYS = 365.25
# How far a term's start may drift from year to year and stay in its season.
SEASON_DRIFT_DAYS = 28
# Day numbers that stand in for a missing date: before every real day, and after.
ALWAYS, NEVER = -(10**6), 10**6


def day_numbers(dates: ArrayLike | date, missing: int = NEVER) -> np.ndarray:
    """Dates as days since 1970."""
    days = np.asarray(dates).astype("datetime64[D]")
    return np.where(np.isnat(days), missing, days.astype(np.int64)).astype(np.int32)


def order_terms(terms: pd.DataFrame) -> pd.DataFrame:
    """The terms in date order, so that a term's position is its index, with a `season` each."""
    terms = terms.astype({"starts_on": "datetime64[s]", "results_on": "datetime64[s]", "required": bool})
    terms = terms.sort_values(["starts_on", "results_on", "term_code"], ignore_index=True)
    return terms.assign(season=_seasons(terms))


def _seasons(terms: pd.DataFrame) -> list[str]:
    """A term shares the season of the one that began nearest to whole years before it.

    Only earlier terms are consulted, so extending the calendar renames nothing.
    """
    days = terms["starts_on"].to_numpy("datetime64[D]").astype(float)
    required = terms["required"].to_numpy()
    seasons: list[str] = []
    for position, starts_on in enumerate(terms["starts_on"]):
        elapsed = days[position] - days[:position]
        years = np.round(elapsed / YEAR_DAYS)
        drift = np.abs(elapsed - years * YEAR_DAYS)
        alike = np.flatnonzero(
            (years >= 1) & (drift <= SEASON_DRIFT_DAYS) & (required[:position] == required[position])
        )
        if len(alike):
            seasons.append(seasons[min(alike, key=lambda earlier: (years[earlier], drift[earlier]))])
        else:
            seasons.append(starts_on.month_name())
    return seasons


def horizon_terms(terms: pd.DataFrame, horizon: int) -> np.ndarray:
    """For each required term, the position of the `horizon`-th required term after it, else -1."""
    required = np.flatnonzero(terms["required"])
    horizons = np.full(len(terms), -1, dtype=np.int32)
    horizons[required[:-horizon]] = required[horizon:]
    return horizons
