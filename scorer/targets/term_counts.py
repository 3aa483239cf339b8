"""Each term's returning students, entrants and awards, set against what is usual for its season."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
from scipy.special import pdtr

from scorer.records.snapshot import Records
from scorer.statistics import fisher_greater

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
    returned, due, everybody = _returners(records)
    # Either rate alone misleads: the first when awards are loaded late, the second in a year of many awards.
    walk = partial(_walk, records, complete, returned, [due, everybody], _as_a_share)
    # A season's first term has only the other seasons to go by.
    across = walk(LEAST_RETURNING_ACROSS_SEASONS, by_season=False)
    firsts = records.terms["season"][due > 0].drop_duplicates().index
    short = {term: across[term] for term in firsts if term in across} | walk(LEAST_RETURNING)

    loaded, codes = np.flatnonzero(records.enrolments_per_term), records.terms["term_code"]
    empty = np.flatnonzero(records.terms["required"] & (records.enrolments_per_term == 0))
    holes = [int(term) for term in empty if len(loaded) and loaded[0] < term < loaded[-1]]
    return {term: Shortfall(0, float(due[term])) for term in holes if codes[term] not in complete} | short


def short_of_awards(records: Records, complete: Collection[str]) -> dict[int, Shortfall]:
    """Terms with far too few awards for the students of the latest required term."""
    required = records.terms["required"].to_numpy()
    latest_required = np.maximum.accumulate(np.where(required, np.arange(len(required)), 0))
    awarded = records.outcomes.loc[records.outcomes["kind"] == "award", "term"]
    awards = np.bincount(awarded, minlength=len(required))
    students = records.enrolments_per_term[latest_required]
    return _walk(records, complete, awards, [students], _as_a_count, LEAST_AWARDS)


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
    return _walk(records, complete, entrants, [counted.astype(int)], _as_a_count, LEAST_ENTRANTS)


def _returners(records: Records) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each required term: the previous one's students who came back, those due to, and all of them."""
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
    everybody = returned + np.bincount(due_in[absent], minlength=len(required))
    # A term beyond the last that is loaded is not short: it is yet to come.
    reached = np.arange(len(required)) <= np.flatnonzero(records.enrolments_per_term).max(initial=-1)
    return returned, due * reached, everybody * reached


def _walk(
    records: Records,
    complete: Collection[str],
    counts: np.ndarray,
    bases: list[np.ndarray],
    p_value: Callable[[int, int, float, int], float],
    least: float,
    by_season: bool = True,
) -> dict[int, Shortfall]:
    """Goes forward in time, judging each term by the latest that were not themselves short.

    A term is short if its count is too low for every one of the bases.
    """

    def shortfall(term: int, recent: list[int], base: np.ndarray) -> Shortfall | None:
        rate = median(counts[recent] / base[recent]) if recent else 0.0
        low = counts[term] < least * rate * base[term]
        if low and p_value(counts[term], base[term], rate, base[recent].sum()) < SIGNIFICANCE:
            return Shortfall(int(counts[term]), float(rate * base[term]))
        return None

    terms = records.terms
    codes, seasons = terms["term_code"].tolist(), list(zip(terms["season"], terms["required"], strict=True))
    accepted: dict[object, list[int]] = defaultdict(list)
    short = {}
    for term in np.flatnonzero(bases[0]).tolist():
        earlier = accepted[seasons[term] if by_season else None]
        found = [each for base in bases if (each := shortfall(term, earlier[-USUAL_TERMS:], base))]
        if len(found) == len(bases):
            if codes[term] not in complete:
                short[term] = min(found, key=lambda each: each.expected)
                continue
            # The change was real, so what is usual starts again from here.
            earlier.clear()
        earlier.append(term)
    return short


def _as_a_share(count: int, base: int, usual_rate: float, usual_base: int) -> float:
    return fisher_greater(round(usual_rate * usual_base), usual_base, count, base)


def _as_a_count(count: int, base: int, usual_rate: float, _usual_base: int) -> float:
    return float(pdtr(count, usual_rate * base))
