"""The monitoring step of the nightly run: matured performance, drift and fairness."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.monitoring.audited import out_of_fold_evidence, published_evidence
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, audit_listing, fairness_alerts
from scorer.monitoring.performance import measure_performance
from scorer.monitoring.published import ScoredExamples, matured_scores, terms_to_judge, together
from scorer.scoring.scores import ScoredCohort
from scorer.store.connection import Connection
from scorer.store.monitoring import record_findings, write_figures
from scorer.targets import Examples, Target


def monitor(
    connection: Connection, run_id: int, target: Target, scored: list[ScoredCohort], listed: pd.Series
) -> None:
    """Measures and stores how past scores did, tonight's drift, and the fairness of a list of these ids."""
    matured = _write_performance(connection, run_id, target)
    drift, alerts = find_drift(target, scored)
    write_figures(connection, "drift", run_id, target.name, [vars(row) for row in drift])
    record_findings(connection, run_id, target.name, alerts)
    if any(column.protected for column in target.config.columns.values()):
        _write_fairness(connection, run_id, target, scored, listed, matured)


def _write_performance(connection: Connection, run_id: int, target: Target) -> list[ScoredExamples]:
    """Returns the published scores that it judged, oldest first."""
    matured: list[ScoredExamples] = []
    for term_code in terms_to_judge(connection, target):
        connection.execute(
            "DELETE FROM scorer.performance WHERE target = %s AND term_code IS NOT DISTINCT FROM %s",
            [target.name, term_code],
        )
        matured += matured_scores(connection, target, term_code)
    rows = [vars(row) for each in matured for row in measure_performance(each)]
    write_figures(connection, "performance", run_id, target.name, rows)
    return matured


def _write_fairness(
    connection: Connection,
    run_id: int,
    target: Target,
    scored: list[ScoredCohort],
    listed: pd.Series,
    matured: list[ScoredExamples],
) -> None:
    on_list = [_is_among(cohort.examples, listed) for cohort in scored]
    shares = audit_listing(together([cohort.examples for cohort in scored]), np.concatenate(on_list))
    published = published_evidence(target, matured)
    lists = [
        (each.champion, each.examples.checkpoint, mask) for each, mask in zip(scored, on_list, strict=True)
    ]
    judged = published or out_of_fold_evidence(target, lists)
    errors = audit_errors(judged.examples, judged.risk, judged.listed)

    basis = "published" if published else "out_of_fold"
    rows = [vars(row) | {"basis": "current", "term_code": target.term_code} for row in shares]
    rows += [vars(row) | {"basis": basis, "term_code": judged.term_code} for row in errors]
    write_figures(
        connection,
        "fairness",
        run_id,
        target.name,
        [row | {"position": place} for place, row in enumerate(rows, 1)],
    )
    evidence = "published scores" if published else "out-of-fold predictions"
    of_term = f" of term {judged.term_code}" if judged.term_code else ""
    record_findings(connection, run_id, target.name, fairness_alerts(errors, f"from {evidence}{of_term}"))


def _is_among(examples: Examples, student_ids: pd.Series) -> np.ndarray:
    found = pc.is_in(pa.array(examples.student_ids, pa.string()), pa.array(student_ids, pa.string()))
    return np.asarray(found)
