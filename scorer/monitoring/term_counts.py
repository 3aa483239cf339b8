"""Each term's returning students, entrants and awards, set against what is usual for its season."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd
from scipy.special import pdtr

from scorer.examples import Records
from scorer.monitoring.statistics import fisher_greater

USUAL_TERMS = 5
# Shares of the usual rate. Awards fall to 0.34 at a college with sound labels, and to 0.24 at one without.
LEAST_AWARDS, LEAST_ENTRANTS, LEAST_RETURNING = 0.3, 0.25, 0.8
# More students leave over a summer than over a winter, so another season is a looser guide.
LEAST_RETURNING_ACROSS_SEASONS = 0.65
# Strict, since every term is tested and a false alarm costs its labels.
SIGNIFICANCE = 1e-4


@dataclass(frozen=True)
class Shortfall:
    found: int
    expected: float


def short_of_returners(records: Records, complete: Collection[str]) -> dict[int, Shortfall]:
    """Required terms to which far too few of the previous one's students came back.

    Missing rows of returning students turn them into dropouts. A fall in entrants does not, and is no cause.
    """
    returned, due = _returners(records)
    short = _walk(records, complete, returned, due, LEAST_RETURNING, _among_those_due)
    across = _walk(
        records, complete, returned, due, LEAST_RETURNING_ACROSS_SEASONS, _among_those_due, by_season=False
    )
    empty = np.flatnonzero(records.terms["required"] & (records.enrolments_per_term == 0))
    loaded = np.flatnonzero(records.enrolments_per_term)
    holes = {
        int(term): Shortfall(0, float(due[term]))
        for term in empty
        if len(loaded)
        and loaded[0] < term < loaded[-1]
        and records.terms.at[term, "term_code"] not in complete
    }
    seasons = records.terms["season"][due > 0]
    first_of_season = {term: across[term] for term in seasons.drop_duplicates().index if term in across}
    return holes | first_of_season | short


def short_of_awards(records: Records, complete: Collection[str]) -> dict[int, Shortfall]:
    """Terms with far too few awards for the students of the latest required term."""
    required = records.terms["required"].to_numpy()
    latest_required = np.maximum.accumulate(np.where(required, np.arange(len(required)), 0))
    awarded = records.outcomes.loc[records.outcomes["kind"] == "award", "term"]
    awards = np.bincount(awarded, minlength=len(required))
    students = records.enrolments_per_term[latest_required]
    return _walk(records, complete, awards, students, LEAST_AWARDS, _as_a_count)


def short_of_entrants(records: Records, complete: Collection[str]) -> dict[int, Shortfall]:
    """Required terms with far too few students enrolled for the first time."""
    students, terms = (records.enrolments[name].to_numpy() for name in ("student", "term"))
    entrants = np.bincount(terms[np.diff(students, prepend=-1) != 0], minlength=len(records.terms))
    counted = records.terms["required"].to_numpy() & (records.enrolments_per_term > 0)
    if not counted.any():
        return {}
    # Where the records begin, everybody looks new.
    starts_on = records.terms["starts_on"]
    counted &= (starts_on > starts_on[counted].min() + pd.Timedelta(days=300)).to_numpy()
    return _walk(records, complete, entrants, counted.astype(int), LEAST_ENTRANTS, _as_a_count)


def _returners(records: Records) -> tuple[np.ndarray, np.ndarray]:
    """For each required term, how many came back from the previous one, and how many were due to."""
    students, terms = (records.enrolments[name].to_numpy() for name in ("student", "term"))
    required = records.terms["required"].to_numpy()
    positions = np.flatnonzero(required)
    following = np.full(len(required), -1, dtype=np.int32)
    following[positions[:-1]] = positions[1:]
    rows = required[terms]
    students, terms = students[rows], terms[rows]
    due_in = following[terms]
    back = np.zeros(len(terms), dtype=bool)
    back[:-1] = (students[1:] == students[:-1]) & (terms[1:] == due_in[:-1])

    absent = np.flatnonzero(~back & (due_in >= 0))
    outcomes = records.keys(records.outcomes["student"].to_numpy(), records.outcomes["term"].to_numpy())
    before = np.searchsorted(outcomes, records.keys(students[absent], terms[absent]))
    through = np.searchsorted(outcomes, records.keys(students[absent], due_in[absent]), side="right")
    returned = np.bincount(due_in[back], minlength=len(required))
    due = returned + np.bincount(due_in[absent[before == through]], minlength=len(required))
    # A term beyond the last that is loaded is not short: it is yet to come.
    due[np.flatnonzero(records.enrolments_per_term).max(initial=-1) + 1 :] = 0
    return returned, due


def _walk(
    records: Records,
    complete: Collection[str],
    counts: np.ndarray,
    bases: np.ndarray,
    least: float,
    p_value: Callable[[int, int, float, int], float],
    by_season: bool = True,
) -> dict[int, Shortfall]:
    """Goes forward in time, judging each term's rate by the latest terms that were not themselves short."""
    terms = records.terms
    codes, seasons = terms["term_code"].tolist(), list(zip(terms["season"], terms["required"], strict=True))
    accepted: dict[object, list[int]] = defaultdict(list)
    short = {}
    for term in np.flatnonzero(bases).tolist():
        earlier = accepted[seasons[term] if by_season else None]
        recent = earlier[-USUAL_TERMS:]
        rate = median(counts[recent] / bases[recent]) if recent else 0.0
        expected = rate * bases[term]
        if (
            counts[term] < least * expected
            and p_value(counts[term], bases[term], rate, bases[recent].sum()) < SIGNIFICANCE
        ):
            if codes[term] not in complete:
                short[term] = Shortfall(int(counts[term]), float(expected))
                continue
            # The change was real, so what is usual starts again from here.
            earlier.clear()
        earlier.append(term)
    return short


def _among_those_due(count: int, base: int, usual_rate: float, usual_base: int) -> float:
    return fisher_greater(round(usual_rate * usual_base), usual_base, count, base)


def _as_a_count(count: int, base: int, usual_rate: float, _usual_base: int) -> float:
    return float(pdtr(count, usual_rate * base))
