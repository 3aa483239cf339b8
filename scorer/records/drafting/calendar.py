"""Proposes which terms are required, and how many of them make a year."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scorer.config.spelling import value_key
from scorer.records.drafting.hints import Hint
from scorer.records.loading.categories import YES_NO
from scorer.records.loading.dates import read_dates
from scorer.records.loading.records import PLACEHOLDER_TERMS
from scorer.records.loading.sheet import Sheet

# Ways to put * in place of a code's year, as in 202410, 2024-25 FALL, FA24 and 2248.
SEASON_PATTERNS: list[Callable[[str], str]] = [
    lambda code: re.sub(r"(19|20)\d\d", "*", code, count=1),
    lambda code: re.sub(r"(19|20)\d\d[-/](\d\d){1,2}", "*", code, count=1),
    lambda code: re.sub(r"\d\d+", "*", code),
    lambda code: f"*{code[-2:]}",
    lambda code: f"*{code[-1:]}",
]
# The terms of one season start a whole number of years apart, give or take this many days.
DRIFT = 45
YEAR = 365.25
# A season is required or optional by its share of the students in the fullest term nearby.
NEARBY_DAYS, MOST, FEW = 200, 2 / 3, 1 / 2
# Where the enrolments do not tell, it is optional if it is this short beside the longest, or has such a name.
SHORT = 0.75
OPTIONAL = Hint("summer su sum intersession interim maymester verano verão")
RESULTS = Hint("result* grade* mark*")
USUAL_HORIZON = 2


def draft_calendar(sheet: Sheet, layout: dict[str, Any], enrolled: pd.Series) -> tuple[int, list[str]]:
    """Completes the calendar's layout, given each term's students. Returns the horizon and what to check."""
    terms = read_terms(sheet, layout, enrolled)
    notes = []
    if not RESULTS(layout["results_on"]):
        notes.append(
            f'Grades count as known from "{layout["results_on"]}". If they are posted later, add a column '
            "with that date, and name it in records.terms.results_on."
        )
    if "required" in layout:
        required = terms["answer"].map(lambda answer: YES_NO.get(value_key(str(answer)), False))
    else:
        seasons = seasons_of(terms)
        layout["required_codes"] = proposal = required_seasons(terms.assign(season=seasons))
        required = seasons.map(proposal)
        listed = [", ".join(code for code in proposal if proposal[code] == truth) for truth in (True, False)]
        notes.append(
            f"{sheet.origin} does not say which terms students must attend. By their enrolments and lengths, "
            f"these are required: {listed[0]}. These may be skipped: {listed[1] or 'none'}. "
            "Check records.terms.required_codes."
        )
    return terms_a_year(terms["starts"][required.astype(bool)].to_numpy()), notes


def read_terms(sheet: Sheet, layout: dict[str, Any], enrolled: pd.Series) -> pd.DataFrame:
    """The terms whose dates can be read, in order. A load names the others."""
    names = [layout["starts_on"], layout["results_on"]]
    starts, results = read_dates(replace(sheet, faults=[]), names, None)
    if 2 * starts.null_count > len(sheet):
        starts, results = read_dates(replace(sheet, faults=[]), names, "day-first")
    cells = pd.DataFrame({name: each.dictionary_decode().to_pandas() for name, each in sheet.columns.items()})
    codes = cells[layout["term_code"]]
    students = enrolled.groupby(enrolled.index.map(value_key)).sum()
    terms = pd.DataFrame(
        {
            "code": codes,
            "starts": starts.cast("int32").to_pandas(),
            "results": results.cast("int32").to_pandas(),
            "students": codes.map(value_key, na_action="ignore").map(students).fillna(0),
            "named_optional": cells.map(OPTIONAL, na_action="ignore").eq(True).any(axis=1),
            "answer": cells[layout.get("required", layout["term_code"])],
        }
    )
    terms = terms[~codes.isin(PLACEHOLDER_TERMS)]
    return terms.dropna(subset=["code", "starts", "results"]).drop_duplicates("code").sort_values("starts")


def seasons_of(terms: pd.DataFrame) -> pd.Series:
    """Each term's pattern, under the broadest patterns that keep seasons apart. Else each is its own."""

    def fits(seasons: pd.Series) -> bool:
        years = terms["starts"][terms["students"] > 0].groupby(seasons).diff().dropna() / YEAR
        return bool(((years - years.round()).abs() * YEAR <= DRIFT).all() and (years > 0.5).all())

    def repeats_yearly(seasons: pd.Series) -> bool:
        years = terms["starts"].groupby(seasons).diff().dropna() / YEAR
        return bool(years.empty or (years > 0.5).mean() > 0.9)

    choices = [terms["code"].map(pattern) for pattern in SEASON_PATTERNS]
    fitting = [seasons for seasons in choices if fits(seasons) and repeats_yearly(seasons)]
    return min([*fitting, terms["code"]], key=pd.Series.nunique)


def required_seasons(terms: pd.DataFrame) -> dict[str, bool]:
    starts, students = terms["starts"].to_numpy(), terms["students"].to_numpy()
    fullest = np.array([students[np.abs(starts - day) <= NEARBY_DAYS].max() for day in starts])
    # Terms before the first enrolment and after the last say nothing.
    days = terms["starts"][students > 0]
    within = terms["starts"].between(days.min(), days.max()) & (fullest > 0)
    facts = terms.assign(
        share=(terms["students"] / np.maximum(fullest, 1)).where(within),
        length=terms["results"] - terms["starts"],
    )
    seasons = facts.groupby("season", sort=False)[["share", "length", "named_optional"]].median()
    full = seasons["length"][seasons["share"] >= MOST]
    is_long = seasons["length"] >= SHORT * (seasons["length"] if full.empty else full).max()
    by_looks = is_long & (seasons["named_optional"] < 0.5) & ~(seasons["share"] < FEW)
    return {str(code): bool(truth) for code, truth in ((seasons["share"] >= MOST) | by_looks).items()}


def terms_a_year(starts: np.ndarray) -> int:
    """How many required terms it takes to reach the same season a year on."""
    span = YEAR - DRIFT
    counts = [((starts >= day) & (starts < day + span)).sum() for day in starts if day + span <= starts[-1]]
    return min(int(np.median(counts)), 24) if counts else USUAL_HORIZON
