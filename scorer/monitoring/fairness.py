"""Whether the list serves each protected group alike. It needs no database."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from scorer.config import Config
from scorer.findings import Finding, Status, status_of
from scorer.monitoring import group_figures as figures
from scorer.monitoring.group_figures import Figure, Metric
from scorer.monitoring.groups import HIDDEN, groupings
from scorer.targets import Examples
from scorer.targets.examples import AT_RISK

# The chance of a false alert in a night, by metric, shared among the groups. A missed student matters most.
# The other metrics differ wherever groups' real risks do, so they raise no alert.
SIGNIFICANCE = {figures.FALSE_NEGATIVES: 0.03, figures.FALSE_POSITIVES: 0.003, figures.CALIBRATION: 0.002}
WORDINGS = {
    figures.FALSE_NEGATIVES: "the list missed {value:.0%} of those who had the outcome, against {rest:.0%}",
    figures.FALSE_POSITIVES: "the list held {value:.0%} of those without the outcome, against {rest:.0%}",
    figures.CALIBRATION: "the mean risk less the real rate was {value:+.0%}, against {rest:+.0%}",
}


@dataclass(frozen=True)
class FairnessRow:
    """One figure of one group, with its 95% interval and the number of students that it rests on."""

    attribute: str
    group_name: str
    metric: str
    status: Status
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    # The group's figure less that of all other students.
    gap: float | None = None
    gap_low: float | None = None
    gap_high: float | None = None


def audit_listing(examples: Examples, listed: np.ndarray) -> list[FairnessRow]:
    """The share of each group that is on the list. `listed` is a mask."""
    return _audit(examples, {figures.SHARE_LISTED: figures.rate(listed, np.ones(len(listed), dtype=bool))})


def audit_errors(examples: Examples, risk: np.ndarray, listed: np.ndarray) -> list[FairnessRow]:
    """Error rates, precision, calibration and AUC. The examples are labelled, and hold each student once."""
    return _audit(examples, figures.error_metrics(examples.labels == AT_RISK, risk, listed))


def fairness_alerts(
    rows: list[FairnessRow], config: Config, term_code: str | None = None, published: bool = False
) -> list[Finding]:
    """The verdict: a finding for each group that is worse served, with each gap, its interval and the term.

    Gaps in who is listed follow from groups' real rates, and recur, so they are notes. A `published` risk
    that was far off for one group needs action.
    """
    gaps: dict[tuple[str, str], list[str]] = {}
    grave = set()
    for row in rows:
        if row.status == "alert" and row.value is not None and row.gap is not None:
            low, high = sorted(100 * (end or 0) * np.sign(row.gap) for end in (row.gap_low, row.gap_high))
            words = WORDINGS[row.metric].format(value=row.value, rest=row.value - row.gap)
            size = f"a gap of {100 * abs(row.gap):.0f} points (95% interval {low:z.0f} to {high:.0f})"
            gaps.setdefault((row.attribute, row.group_name), []).append(f"{words} for other students: {size}")
            if (
                published
                and row.metric == figures.CALIBRATION
                and low >= 100 * config.monitoring.fairness_gap
            ):
                grave.add((row.attribute, row.group_name))
    basis = "On the published list" if published else "In a trial on past students"
    basis += f" of term {term_code}" if term_code else ""
    findings = []
    for (attribute, group), its in gaps.items():
        names = " & ".join(
            map(config.label, [attribute] if attribute in config.columns else attribute.split(" & "))
        )
        message = f"{basis}, where {names} is {group}, {'; and '.join(its)}."
        finding = Finding("fairness", f"{attribute}: {group}", message, "note")
        advice = "Look for what the records miss about these students."
        findings.append(
            replace(finding, level="act", advice=advice) if (attribute, group) in grave else finding
        )
    return findings


def _audit(examples: Examples, metrics: dict[str, Metric]) -> list[FairnessRow]:
    found: list[tuple[str, str, str, Figure | None]] = []
    for grouping in groupings(examples):
        for code, name in enumerate(grouping.names):
            group = grouping.codes == code
            found += [(grouping.attribute, name, metric, of(group)) for metric, of in metrics.items()]
        if grouping.hides_some or not grouping.names:
            found += [(grouping.attribute, HIDDEN, metric, None) for metric in metrics]
    tests = Counter(metric for _, _, metric, figure in found if figure and figure.p_value is not None)
    levels = {metric: SIGNIFICANCE.get(metric, 0) / count for metric, count in tests.items()}
    least_gap = examples.config.monitoring.fairness_gap
    return [_row(*each, levels.get(each[2], 0), least_gap) for each in found]


def _row(
    attribute: str, group: str, metric: str, figure: Figure | None, level: float, least_gap: float
) -> FairnessRow:
    if figure is None:
        return FairnessRow(attribute, group, metric, status_of(None))
    own, gap, p_value = figure.estimate, figure.gap, figure.p_value
    worse = gap is not None and p_value is not None and p_value < level and abs(gap.value) >= least_gap
    gaps = (None, None, None) if gap is None else (gap.value, gap.low, gap.high)
    status = status_of(own.value, worse)
    return FairnessRow(attribute, group, metric, status, own.value, own.low, own.high, figure.n, *gaps)
