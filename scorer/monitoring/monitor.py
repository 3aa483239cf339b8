"""The monitoring step of the nightly run: matured performance, drift and fairness."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config.target import MAIN
from scorer.findings import Finding
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, audit_listing, fairness_alerts
from scorer.monitoring.performance import matured_scores, measure_performance, terms_to_judge
from scorer.monitoring.published import ScoredExamples, out_of_fold_evidence, published_evidence
from scorer.monitoring.sharing import both_forms, disclose_drift, disclose_fairness, disclose_performance
from scorer.progress import step
from scorer.scoring.scores import ScoredCohort
from scorer.store.connection import Connection
from scorer.store.monitoring import write_figures
from scorer.store.queries import query
from scorer.store.runs import Run
from scorer.targets import Examples, Target


def monitor(
    run: Run, target: Target, scored: list[ScoredCohort], listed: pd.Series, named: Collection[str]
) -> None:
    """Measures and stores how past scores did, tonight's drift, and the fairness of a list of these ids.

    `named` are the columns that already have a finding.
    """
    connection = run.connection
    with step("Checking drift and fairness"):
        matured = _write_performance(connection, run.run_id, target)
        if not scored:
            return
        drift, findings = find_drift(target, scored, named)
        rows = both_forms(drift, disclose_drift(connection, target, scored, drift))
        write_figures(connection, "drift", run.run_id, target.name, rows)
        if any(column.protected for column in target.config.columns.values()):
            findings += _write_fairness(connection, run.run_id, target, scored, listed, matured)
    run.report(findings, target.name)


def _write_performance(connection: Connection, run_id: int, target: Target) -> list[ScoredExamples]:
    """Returns the published scores that it judged, oldest first."""
    matured = []
    for term_code in terms_to_judge(connection, target):
        connection.execute(query("monitoring.forget_performance"), [target.name, term_code])
        for judged, reached in matured_scores(connection, target, term_code):
            exact = measure_performance(judged, reached)
            rows = both_forms(exact, disclose_performance(connection, target, judged, exact))
            write_figures(connection, "performance", run_id, target.name, rows)
            matured.append(judged)
    return matured


def _write_fairness(
    connection: Connection,
    run_id: int,
    target: Target,
    scored: list[ScoredCohort],
    listed: pd.Series,
    matured: list[ScoredExamples],
) -> list[Finding]:
    on_list = [_is_among(cohort.examples, listed) for cohort in scored]
    tonight = ScoredExamples.together(
        [ScoredExamples(each.examples, each.risk, mask) for each, mask in zip(scored, on_list, strict=True)]
    )
    shares = audit_listing(tonight.examples, tonight.listed)
    # Only the main target has had a list.
    published = published_evidence(target, matured) if target.name == MAIN else None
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
    return fairness_alerts(disclosed, target.config, judged.term_code, bool(published))


def _is_among(examples: Examples, student_ids: pd.Series) -> np.ndarray:
    found = pc.is_in(pa.array(examples.student_ids, pa.string()), pa.array(student_ids, pa.string()))
    return np.asarray(found)
