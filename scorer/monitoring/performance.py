"""How the published scores really did, once their labels matured."""

from dataclasses import dataclass

import numpy as np

from scorer.disclosure import SMALLEST_GROUP
from scorer.findings import Status, status_of
from scorer.monitoring.group_figures import LEAST_STUDENTS
from scorer.monitoring.published import ScoredExamples
from scorer.targets.examples import AT_RISK
from training import metrics


@dataclass(frozen=True)
class PerformanceRow:
    term_code: str | None
    checkpoint: str
    metric: str
    value: float | None
    n: int | None
    status: Status


def measure_performance(judged: ScoredExamples) -> list[PerformanceRow]:
    at_risk, risk, listed = judged.examples.labels == AT_RISK, judged.risk, judged.listed
    everybody, risky, on_list = len(risk), int(at_risk.sum()), int(listed.sum())
    found = int((at_risk & listed).sum())
    # Each metric's value, and the students that it rests on.
    figures = {
        "auc": (metrics.auc(at_risk, risk), everybody),
        "log_loss": (metrics.log_loss((~at_risk).astype(int), np.column_stack([risk, 1 - risk])), everybody),
        "calibration_error": (metrics.calibration_error(at_risk, risk), everybody),
        "mean_risk": (float(risk.mean()), everybody),
        "base_rate": (risky / everybody, everybody),
        "precision": (found / max(1, on_list), on_list),
        "recall": (found / max(1, risky), risky),
    }
    has_both = min(risky, everybody - risky) >= SMALLEST_GROUP
    where = judged.term_code, judged.examples.checkpoint
    return [
        PerformanceRow(*where, metric, value, n, status_of(value))
        if has_both and n >= LEAST_STUDENTS
        else PerformanceRow(*where, metric, None, None, status_of(None))
        for metric, (value, n) in figures.items()
    ]
