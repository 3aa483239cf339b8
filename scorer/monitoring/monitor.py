"""The monitoring step of the nightly run: matured performance, drift and fairness."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.monitoring.audited import out_of_fold_evidence, published_evidence
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, audit_listing, fairness_alerts
from scorer.monitoring.performance import measure_performance
from scorer.monitoring.published import ScoredExamples, matured_scores, terms_to_judge
from scorer.monitoring.sharing import both_forms, disclose_drift, disclose_fairness, disclose_performance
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
    rows = both_forms(drift, disclose_drift(connection, target, scored, drift))
    write_figures(connection, "drift", run_id, target.name, rows)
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
    for judged in matured:
        exact = measure_performance(judged)
        rows = both_forms(exact, disclose_performance(connection, target, judged, exact))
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
    tonight = ScoredExamples.together(
        [ScoredExamples(each.examples, each.risk, mask) for each, mask in zip(scored, on_list, strict=True)]
    )
    shares = audit_listing(tonight.examples, tonight.listed)
    published = published_evidence(target, matured)
    lists = [
        (each.champion, each.examples.checkpoint, mask) for each, mask in zip(scored, on_list, strict=True)
    ]
    judged = published or out_of_fold_evidence(target, lists)
    errors = audit_errors(judged.examples, judged.risk, judged.listed)

    basis = "published" if published else "out_of_fold"
    disclosed = disclose_fairness(connection, target, judged, errors)
    rows = both_forms(
        shares,
        disclose_fairness(connection, target, tonight, shares),
        basis="current",
        term_code=target.term_code,
    )
    rows += both_forms(errors, disclosed, basis=basis, term_code=judged.term_code)
    numbered = [
        row | {"position": place}
        for form in (True, False)
        for place, row in enumerate((row for row in rows if row["exact"] == form), 1)
    ]
    write_figures(connection, "fairness", run_id, target.name, numbered)
    evidence = "published scores" if published else "out-of-fold predictions"
    of_term = f" of term {judged.term_code}" if judged.term_code else ""
    record_findings(connection, run_id, target.name, fairness_alerts(disclosed, f"from {evidence}{of_term}"))


def _is_among(examples: Examples, student_ids: pd.Series) -> np.ndarray:
    found = pc.is_in(pa.array(examples.student_ids, pa.string()), pa.array(student_ids, pa.string()))
    return np.asarray(found)
