"""The model card's fairness section, from the same audit as the nightly run's."""

from dataclasses import dataclass

import pandas as pd

from scorer.monitoring import group_figures as metrics
from scorer.monitoring.fairness import FairnessRow, audit_errors, audit_listing, fairness_alerts
from scorer.monitoring.groups import HIDDEN
from scorer.reports import evidence_plots as plots
from scorer.reports.evidence_tables import with_interval
from scorer.reports.table import Table
from scorer.statistics import Estimate
from scorer.targets import Examples
from scorer.wording import count, number, percent

COLUMNS = {
    metrics.SHARE_LISTED: ("Listed", percent),
    metrics.FALSE_NEGATIVES: ("Missed", percent),
    metrics.FALSE_POSITIVES: ("Wrongly listed", percent),
    metrics.PRECISION: ("Precision", percent),
    metrics.CALIBRATION: ("Risk overstated by", lambda gap: number(100 * gap, 0)),
    metrics.AUC: ("AUC", lambda auc: number(auc, 2)),
}
PLOTTED = (metrics.SHARE_LISTED, metrics.FALSE_NEGATIVES, metrics.FALSE_POSITIVES)


@dataclass(frozen=True)
class Attribute:
    name: str
    table: Table
    # None where there are not two groups to compare.
    plot: str | None
    too_small: list[str]


@dataclass(frozen=True)
class Fairness:
    term_code: str | None
    alerts: list[str]
    attributes: list[Attribute]


def audit(examples: Examples, rows: pd.DataFrame) -> Fairness:
    """`rows` has each labelled example's risk and listing. One term is audited, so nobody counts twice."""
    term_code = None
    if examples.terms is not None:
        latest = examples.terms.max()
        term_code = examples.records.terms.at[latest, "term_code"]
        examples, rows = examples.take(examples.terms == latest), rows[examples.terms == latest]
    listed = rows["listed"].to_numpy()
    errors = audit_errors(examples, rows["risk"].to_numpy(), listed)
    found: dict[str, dict[str, dict[str, FairnessRow]]] = {}
    for row in [*audit_listing(examples, listed), *errors]:
        found.setdefault(row.attribute, {}).setdefault(row.group_name, {})[row.metric] = row
    return Fairness(
        term_code,
        [alert.message for alert in fairness_alerts(errors, examples.config)],
        [_attribute(name, groups) for name, groups in found.items()],
    )


def _attribute(name: str, groups: dict[str, dict[str, FairnessRow]]) -> Attribute:
    shown = {group: figures for group, figures in groups.items() if figures[metrics.SHARE_LISTED].n}
    rows = [
        [
            group,
            count(figures[metrics.SHARE_LISTED].n),
            *(with_interval(_estimate(figures[metric]), write) for metric, (_, write) in COLUMNS.items()),
        ]
        for group, figures in shown.items()
    ]
    table = Table(["Group", "Students", *(title for title, _ in COLUMNS.values())], rows)
    rates = {COLUMNS[metric][0]: [_estimate(each[metric]) for each in shown.values()] for metric in PLOTTED}
    plot = plots.group_rates(list(shown), rates) if len(shown) > 1 else None
    too_small = ["groups under 10" if group == HIDDEN else group for group in groups if group not in shown]
    return Attribute(name, table, plot, too_small)


def _estimate(row: FairnessRow) -> Estimate | None:
    if row.value is None or row.low is None or row.high is None:
        return None
    return Estimate(row.value, row.low, row.high)
