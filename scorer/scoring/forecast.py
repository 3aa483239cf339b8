"""How many students will have each outcome, with a 90% interval.

The expected count is the sum of the students' chances. Its interval allows for each student's luck, and for
errors that many students share: the whole college's in a year, a programme's, and an entry term's. The sizes
of those errors are measured on the model's own out-of-fold scores of past terms.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from scorer import disclosure
from scorer.scoring.cells import NO_PROGRAMME, Cells, entries_of
from scorer.scoring.champions import Champion
from scorer.scoring.scores import programmes_of
from scorer.targets import Target

Z_90 = float(ndtri(0.95))
PAST_TERMS, PAST_EXAMPLES = 10, 60_000
# The usual size of an error counts for as much as this many large groups of the college's own.
USUAL_GROUPS = 3

Row = dict[str, Any]


@dataclass(frozen=True)
class Errors:
    """The standard deviations, in log-odds, of the errors that students share.

    The defaults are the usual sizes, which stand until a college's own history says otherwise.
    """

    college: float = 0.12
    programme: float = 0.15
    entry_term: float = 0.15


def measure_errors(target: Target, checkpoint: str, champion: Champion) -> dict[str, Errors]:
    """For each of the model's outcomes, on the latest terms with labels."""
    examples = target.examples(checkpoint).labelled()
    if examples.terms is not None:
        examples = examples.take(np.isin(examples.terms, np.unique(examples.terms)[-PAST_TERMS:]))
        # A student who is seen on several days of a term has one outcome.
        shuffled = np.random.default_rng(0).permutation(len(examples))
        _, once = np.unique(np.asarray(examples.enrolments)[shuffled], return_index=True)
        examples = examples.take(np.sort(shuffled[once]))
    examples = examples.sample(PAST_EXAMPLES)
    chances = champion.model.out_of_fold(champion.frame_of(examples), examples.student_ids.to_numpy(object))
    past = pd.DataFrame(
        {
            "term": 0 if examples.terms is None else examples.terms,
            "programme": programmes_of(examples).fill_null(NO_PROGRAMME).to_pandas(),
            "entry_term": entries_of(examples)["entry_term"].array,
        }
    )
    happened = np.array(target.config.target.outcome_names)[examples.labels]
    return {
        outcome: errors_of(past.assign(chance=chance, happened=happened == outcome), target.label_terms)
        for outcome, chance in zip(champion.model.classes, chances.T, strict=True)
    }


def errors_of(past: pd.DataFrame, label_terms: np.ndarray) -> Errors:
    """From past students' `term`, `programme`, `entry_term`, `chance`, and whether the outcome `happened`."""
    past = past.assign(miss=past["happened"] - past["chance"], variance=past["chance"] * (1 - past["chance"]))
    terms = past.groupby("term")[["miss", "variance"]].sum()
    # A term is forecast from the latest terms whose labels were known before it.
    surprises = []
    for term, own in terms.iterrows() if len(label_terms) else ():
        known = terms[label_terms[terms.index] < term].tail(2).sum()
        if known["variance"]:
            expected_miss = own["variance"] * known["miss"] / known["variance"]
            surprises.append((own["miss"] - expected_miss, own["variance"]))
    past["miss"] -= past["variance"] * past["term"].map(terms["miss"] / terms["variance"])

    def within_terms(name: str) -> np.ndarray:
        return past.groupby(["term", name], observed=True)[["miss", "variance"]].sum().to_numpy()

    return Errors(
        _spread(np.array(surprises).reshape(-1, 2), Errors.college),
        *(_spread(within_terms(name), getattr(Errors, name)) for name in ("programme", "entry_term")),
    )


def _spread(groups: np.ndarray, usual: float) -> float:
    """The error beyond luck, from each group's summed misses and variances. Large groups tell the most."""
    miss, variance = groups[groups[:, 1] > 0].T
    weights = (usual**2 / (usual**2 + 1 / variance)) ** 2
    beyond_luck = max(0.0, (weights * (miss**2 - variance) / variance**2).sum())
    return float(np.sqrt((beyond_luck + USUAL_GROUPS * usual**2) / (weights.sum() + USUAL_GROUPS)))


def forecast(cells: Cells, errors: dict[str, Errors], exact: bool = True) -> list[Row]:
    """The rows of `scorer.forecasts`. Only the at-risk outcome is forecast for each entry term."""
    sums = cells.sums
    parts = [(sums, [], False), (sums, ["programme"], False)]
    by_entry = []
    if sums["entry_term"].ne("").any():
        for by, first_years in (("first_year", True), ("entry_term", False)):
            college, programmes = (sums, sums) if exact else _named(sums, by)
            if first_years:
                parts += [(college[college[by]], [], True), (programmes[programmes[by]], ["programme"], True)]
            else:
                by_entry = [(college, [by], False), (programmes, ["programme", by], False)]
    rows = [
        {"outcome": outcome, "at_risk": place == 0, "first_years": first_years, **row}
        for place, outcome in enumerate(cells.outcomes)
        for part, by, first_years in parts + by_entry * (place == 0)
        for row in _intervals(part, by, place, errors.get(outcome, Errors()))
    ]
    return rows if exact else [_rounded(row) for row in rows]


def _named(sums: pd.DataFrame, by: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells whose value of `by` may be disclosed for the whole college, and for their programme."""
    (row, programmes), (column, values) = pd.factorize(sums["programme"], True), pd.factorize(sums[by], True)
    sizes = np.zeros((len(programmes), len(values)))
    np.add.at(sizes, (row, column), sums["students"])
    sizes = sizes.round()
    in_college = ~disclosure.unnamed(sizes.sum(axis=0))[column]
    return sums[in_college], sums[in_college & ~disclosure.unnamed_cells(sizes)[row, column]]


def _intervals(sums: pd.DataFrame, by: list[str], place: int, errors: Errors) -> list[Row]:
    """A row for each value of the columns `by`."""
    keys = list(zip(*(sums[name].tolist() for name in by), strict=True)) if by else [()] * len(sums)
    places = {key: number for number, key in enumerate(sorted(set(keys)))}
    groups, chance = np.array([places[key] for key in keys], int), sums[f"variance_{place}"].to_numpy()
    students, expected, variance = (
        np.bincount(groups, sums[name].to_numpy(), len(places)).astype(float)
        for name in ("students", f"expected_{place}", f"variance_{place}")
    )
    for shared_by, error in vars(errors).items():
        sharing = pd.factorize(sums[shared_by])[0] if shared_by in sums else 0
        cells, cell = np.unique(sharing * len(places) + groups, return_inverse=True)
        # An error in the log-odds moves a count by about its variance times the error.
        moved = error * np.bincount(cell, chance)
        variance += np.bincount(cells % max(1, len(places)), moved**2, len(places))
    margin, students = Z_90 * np.sqrt(variance), students.round()
    low, high = (expected - margin).clip(0), np.minimum(expected + margin, students)
    return [
        {"programme": None, "entry_term": None, **dict(zip(by, key, strict=True))}
        | {"students": int(students[row]), "expected": float(expected[row])}
        | {"low": float(low[row]), "high": float(high[row])}
        for key, row in places.items()
    ]


def _rounded(row: Row) -> Row:
    students = disclosure.rounded(row["students"])
    low, high = disclosure.rounded_range(row["low"], row["high"])
    counts = {"expected": disclosure.rounded(row["expected"]), "low": low, "high": high}
    return row | {"students": students} | {name: min(count, students) for name, count in counts.items()}
