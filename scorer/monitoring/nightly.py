"""The monitoring step of the nightly run: matured performance, drift and fairness."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.database.bulk import copy_in
from scorer.database.connection import Connection
from scorer.examples import Cohorts, Examples
from scorer.monitoring.alerts import record_alerts
from scorer.monitoring.audited import out_of_fold_evidence, published_evidence
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, audit_listing, fairness_alerts
from scorer.monitoring.performance import measure_performance
from scorer.monitoring.published import Judged, matured_scores, terms_to_judge, together
from scorer.nightly.scored import ScoredCohort


def monitor(
    connection: Connection, run_id: int, cohorts: Cohorts, scored: list[ScoredCohort], listed: pd.Series
) -> None:
    """Call it in the publishing transaction, once tonight's predictions and listings are written."""
    matured = _write_performance(connection, run_id, cohorts)
    drift, alerts = find_drift(cohorts, scored)
    _write(connection, "drift", run_id, [vars(row) for row in drift])
    record_alerts(connection, run_id, alerts)
    if any(column.protected for column in cohorts.config.columns.values()):
        _write_fairness(connection, run_id, cohorts, scored, listed, matured)


def _write_performance(connection: Connection, run_id: int, cohorts: Cohorts) -> list[Judged]:
    """Returns the published scores that it judged, oldest first."""
    matured: list[Judged] = []
    for term_code in terms_to_judge(connection, cohorts):
        connection.execute(
            "DELETE FROM scorer.performance WHERE term_code IS NOT DISTINCT FROM %s", [term_code]
        )
        matured += matured_scores(connection, run_id, cohorts, term_code)
    rows = [vars(row) for each in matured for row in measure_performance(each)]
    _write(connection, "performance", run_id, rows)
    return matured


def _write_fairness(
    connection: Connection,
    run_id: int,
    cohorts: Cohorts,
    scored: list[ScoredCohort],
    listed: pd.Series,
    matured: list[Judged],
) -> None:
    on_list = [_is_among(cohort.examples, listed) for cohort in scored]
    shares = audit_listing(together([cohort.examples for cohort in scored]), np.concatenate(on_list))
    published = published_evidence(cohorts, matured)
    lists = [
        (each.champion, each.examples.checkpoint, mask) for each, mask in zip(scored, on_list, strict=True)
    ]
    judged = published or out_of_fold_evidence(cohorts, lists)
    errors = audit_errors(judged.examples, judged.risk, judged.listed)

    basis = "published" if published else "out_of_fold"
    rows = [vars(row) | {"basis": "current", "term_code": cohorts.term_code} for row in shares]
    rows += [vars(row) | {"basis": basis, "term_code": judged.term_code} for row in errors]
    _write(connection, "fairness", run_id, [row | {"position": place} for place, row in enumerate(rows, 1)])
    evidence = "published scores" if published else "out-of-fold predictions"
    of_term = f" of term {judged.term_code}" if judged.term_code else ""
    record_alerts(connection, run_id, fairness_alerts(errors, f"from {evidence}{of_term}"))


def _is_among(examples: Examples, student_ids: pd.Series) -> np.ndarray:
    found = pc.is_in(pa.array(examples.student_ids, pa.string()), pa.array(student_ids, pa.string()))
    return np.asarray(found)


def _write(connection: Connection, table: str, run_id: int, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        with_run = pa.Table.from_pylist([{"run_id": run_id, **row} for row in rows])
        copy_in(connection, sql.Identifier("scorer", table), with_run)
