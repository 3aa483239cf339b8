"""Stores the monitors' figures twice: exact, and as the disclosure rule lets every login read them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from scorer import disclosure
from scorer.disclosure import Census
from scorer.monitoring import group_figures as metrics
from scorer.monitoring.drift import DriftRow
from scorer.monitoring.fairness import FairnessRow
from scorer.monitoring.groups import NO_GROUP, Grouping, groupings
from scorer.monitoring.performance import PerformanceRow
from scorer.monitoring.published import ScoredExamples
from scorer.scoring.scores import ScoredCohort
from scorer.statistics import Z_95, Estimate
from scorer.store.connection import Connection
from scorer.store.disclosures import disclose
from scorer.targets import Examples, Target
from scorer.targets.examples import AT_RISK
from scorer.targets.training import digest

# A judged student is in one of four cells: listed or not, with the at-risk outcome or without.
LISTED_OTHERS, FOUND, UNLISTED_OTHERS, MISSED = range(4)
# The cells that each rate counts, and those that it is a share of.
RATES = {
    metrics.FALSE_NEGATIVES: ([MISSED], [MISSED, FOUND]),
    metrics.FALSE_POSITIVES: ([LISTED_OTHERS], [LISTED_OTHERS, UNLISTED_OTHERS]),
    metrics.PRECISION: ([FOUND], [FOUND, LISTED_OTHERS]),
    metrics.SHARE_LISTED: ([FOUND, LISTED_OTHERS], [*range(4)]),
    metrics.CALIBRATION: ([FOUND, MISSED], [*range(4)]),
}
SHARE_ENDINGS = ("_share", "_rate", "precision", "recall")

Figure = TypeVar("Figure", DriftRow, PerformanceRow)


def both_forms(exact: Iterable[Any], disclosed: Iterable[Any], **shared: object) -> list[dict[str, Any]]:
    """The rows to store, from those of each form."""
    forms = ((True, exact), (False, disclosed))
    return [vars(row) | shared | {"exact": form} for form, rows in forms for row in rows]


def disclose_drift(
    connection: Connection, target: Target, scored: Sequence[ScoredCohort], rows: list[DriftRow]
) -> list[DriftRow]:
    """No p-value is disclosed, since one can be turned back into counts."""
    columns = [name for name, column in target.config.columns.items() if column.kind != "text"]
    values = [np.concatenate([_hashes(cohort.examples, name) for cohort in scored]) for name in columns]
    students = np.concatenate([target.records.draws[cohort.examples.students] for cohort in scored])
    risk = disclosure.risk_steps(np.concatenate([cohort.risk for cohort in scored]))

    def rounded(row: DriftRow) -> DriftRow:
        reference = _value(row.metric, row.reference_value, row.n)
        effect = disclosure.mean(row.effect, row.n or 0)
        return replace(_rounded(row), reference_value=reference, effect=effect, p_value=None)

    # Drift is about all students at once, so there is no group that one of them could be seen to leave.
    census = Census.of(students, [], [*values, risk])
    census = replace(census, roll=np.zeros_like(census.roll))
    subject = f"drift of {target.name}: {digest(columns)}"
    return disclose(connection, subject, census, list[DriftRow], lambda: [*map(rounded, rows)])


def disclose_performance(
    connection: Connection, target: Target, judged: ScoredExamples, rows: list[PerformanceRow]
) -> list[PerformanceRow]:
    """The figures of one term and checkpoint. A split is shown whole or not at all."""

    def fresh() -> list[PerformanceRow]:
        found = [_rounded(row) for row in rows]
        if any(row.value is None for row in found if "reached" in row.metric):
            return [_withheld(row) if "reached" in row.metric else row for row in found]
        return found

    subject = f"performance of {target.name} in {judged.term_code} at {judged.examples.checkpoint}"
    return disclose(connection, subject, census_of(judged), list[PerformanceRow], fresh)


def disclose_fairness(
    connection: Connection, target: Target, judged: ScoredExamples, rows: list[FairnessRow]
) -> list[FairnessRow]:
    """`rows` are the audit of `judged`, who are tonight's students or else have labels."""
    config = target.config
    protected = {name: column.model_dump() for name, column in config.columns.items() if column.protected}
    settings = digest(protected, config.monitoring.pairs, sorted({row.metric for row in rows}))
    census = census_of(judged, [_hashes(judged.examples, name) for name in protected])
    subject = f"fairness of {target.name}: {settings}"
    return disclose(connection, subject, census, list[FairnessRow], lambda: rounded_fairness(judged, rows))


def census_of(judged: ScoredExamples, groups: Sequence[np.ndarray] = ()) -> Census:
    """A student's outcome and term count among their groups."""
    examples = judged.examples
    terms = [] if examples.terms is None else [_term_starts(examples)]
    scores = [judged.listed, disclosure.risk_steps(judged.risk)]
    return Census.of(examples.records.draws[examples.students], [*groups, *terms, examples.labels], scores)


def rounded_fairness(judged: ScoredExamples, rows: list[FairnessRow]) -> list[FairnessRow]:
    """A group's rates all come from one rounded table, so that they cannot be solved together for counts."""
    cells = 2 * ~judged.listed + (judged.examples.labels == AT_RISK)
    found = {}
    for grouping in groupings(judged.examples):
        counts, risks = _tabulate(grouping, cells, judged.risk)
        for place, name in enumerate(grouping.names):
            sides = [(each[place], each.sum(axis=0) - each[place]) for each in (counts, risks)]
            found[grouping.attribute, name] = list(zip(*sides, strict=True))
    return [
        row if row.value is None else _rounded_group(row, *found[row.attribute, row.group_name])
        for row in rows
    ]


def _tabulate(grouping: Grouping, cells: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's rounded cells, and its summed risk beside its exact size. Those in no group come last."""
    size = len(grouping.names) + int((grouping.codes == NO_GROUP).any())
    groups = grouping.codes % size
    counts = np.bincount(groups * 4 + cells, minlength=size * 4).reshape(size, 4)
    rounded = np.column_stack([disclosure.rounded_parts(column) for column in counts.T])
    return rounded, np.column_stack([np.bincount(groups, risk, size), counts.sum(axis=1)])


def _rounded_group(
    row: FairnessRow, own: tuple[np.ndarray, np.ndarray], rest: tuple[np.ndarray, np.ndarray]
) -> FairnessRow:
    def estimate(counts: np.ndarray, risks: np.ndarray) -> Estimate | None:
        hits, among = (int(counts[cells].sum()) for cells in RATES[row.metric])
        rate = disclosure.rate(hits, among)
        if rate is None or row.metric != metrics.CALIBRATION:
            return rate
        risk = round(risks[0] / risks[1], 2)
        error, margin = risk - rate.value, Z_95 * sqrt(risk * (1 - risk) / among)
        return Estimate(error, error - margin, error + margin)

    n = int(own[0][RATES[row.metric][1] if row.metric in RATES else slice(None)].sum())
    figures = [row.value, row.low, row.high, row.gap, row.gap_low, row.gap_high]
    if min(n, row.n or 0) < disclosure.SMALLEST_BASE:
        return FairnessRow(row.attribute, row.group_name, row.metric, "insufficient_data")
    if row.metric in RATES and (found := estimate(*own)):
        others = None if row.gap is None else estimate(*rest)
        gap = vars(found.minus(others)).values() if others else [None] * 3
        figures = [*vars(found).values(), *gap]
    value, low, high, gap_value, gap_low, gap_high = (disclosure.mean(each, n) for each in figures)
    status = "ok" if gap_value is None else row.status
    return replace(
        row,
        status=status,
        value=value,
        low=low,
        high=high,
        n=n,
        gap=gap_value,
        gap_low=gap_low,
        gap_high=gap_high,
    )


def _value(metric: str, value: float | None, n: int | None) -> float | None:
    if value is None or n is None:
        return None
    return disclosure.share(value * n, n) if metric.endswith(SHARE_ENDINGS) else disclosure.mean(value, n)


def _rounded(row: Figure) -> Figure:
    value = _value(row.metric, row.value, row.n)
    return _withheld(row) if value is None else replace(row, value=value, n=disclosure.rounded(row.n or 0))


def _withheld(row: Figure) -> Figure:
    return replace(row, value=None, n=None, status="insufficient_data")


def _hashes(examples: Examples, column: str) -> np.ndarray:
    return pd.util.hash_pandas_object(examples.values(column), index=False).to_numpy()


def _term_starts(examples: Examples) -> np.ndarray:
    return examples.records.terms["starts_on"].to_numpy()[examples.terms]
