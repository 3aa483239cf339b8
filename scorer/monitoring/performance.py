"""How the published scores really did, once their labels matured."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config.target import IN_TERM, TERM_START
from scorer.disclosure import SMALLEST_GROUP
from scorer.findings import Status, status_of
from scorer.monitoring.group_figures import LEAST_STUDENTS
from scorer.monitoring.published import ScoredExamples
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.targets import Target
from scorer.targets.by_term import JUDGED_WEEK
from scorer.targets.examples import AT_RISK
from training import metrics

# Late awards and corrections change a term's labels for a while after they mature.
TERMS_REVISITED = 2
SCORE_TYPES = {
    "checkpoint": pa.string(),
    "student_id": pa.string(),
    "risk": pa.float64(),
    "listed": pa.bool_(),
    "reached": pa.bool_(),
}


@dataclass(frozen=True)
class PerformanceRow:
    """One figure of one term and checkpoint, with the number of students that it rests on."""

    term_code: str | None
    checkpoint: str
    metric: str
    value: float | None
    n: int | None
    status: Status


def measure_performance(judged: ScoredExamples, reached: np.ndarray | None = None) -> list[PerformanceRow]:
    """`reached` marks those whom an adviser reached. Help may have kept them, so they are shown apart too."""
    at_risk, risk, listed = judged.examples.labels == AT_RISK, judged.risk, judged.listed

    def mean(values: np.ndarray, among: np.ndarray) -> tuple[float, int]:
        return float(values[among].sum() / max(1, among.sum())), int(among.sum())

    everybody = np.ones(len(risk), bool)
    figures: dict[str, tuple[float | None, int]] = {
        "auc": (metrics.auc(at_risk, risk), len(risk)),
        "log_loss": (metrics.log_loss((~at_risk).astype(int), np.column_stack([risk, 1 - risk])), len(risk)),
        "calibration_error": (metrics.calibration_error(at_risk, risk), len(risk)),
        "mean_risk": mean(risk, everybody),
        "base_rate": mean(at_risk, everybody),
        "precision": mean(at_risk, listed),
        "recall": mean(listed, at_risk),
    }
    if reached is not None and reached.any():
        for name, among in (("reached", listed & reached), ("not_reached", listed & ~reached)):
            figures |= {f"{name}_precision": mean(at_risk, among), f"{name}_mean_risk": mean(risk, among)}
    has_both = min(at_risk.sum(), (~at_risk).sum()) >= SMALLEST_GROUP
    where = judged.term_code, judged.examples.checkpoint
    return [
        PerformanceRow(*where, metric, value, n, status_of(value))
        if has_both and n >= LEAST_STUDENTS
        else PerformanceRow(*where, metric, None, None, status_of(None))
        for metric, (value, n) in figures.items()
    ]


def terms_to_judge(connection: Connection, target: Target) -> list[str | None]:
    """The published terms whose horizon has passed: the latest few, and any that has no figures yet."""
    if target.term is None:
        return [None]
    has_figures = dict(connection.execute(query("monitoring.terms"), [target.name]).fetchall())
    codes = [code for code in target.records.terms["term_code"][target.matured] if code in has_figures]
    return [code for code in codes if code in codes[-TERMS_REVISITED:] or not has_figures[code]]


def matured_scores(
    connection: Connection, target: Target, term_code: str | None
) -> Iterator[tuple[ScoredExamples, np.ndarray]]:
    """Each checkpoint's published scores of a term's students who now have a label, and who was reached."""
    terms, dates = target.records.terms, dict.fromkeys(("early_day", "results_on", "labelled_on"))
    if term_code is not None:
        term = pd.Index(terms["term_code"]).get_loc(term_code)
        starts_on, results_on = (terms.at[term, name].date() for name in ("starts_on", "results_on"))
        early_day = starts_on + min(timedelta(7 * JUDGED_WEEK), (results_on - starts_on) / 2)
        labelled_on = terms.at[target.label_terms[term], "results_on"].date()
        dates = {"early_day": early_day, "results_on": results_on, "labelled_on": labelled_on}
    asked = {"target": target.name, "question": target.config.target.question, "term_code": term_code}
    scores = copy_out(connection, query("monitoring.first_scores"), SCORE_TYPES, asked | dates)
    for checkpoint in target.checkpoint_names:
        here = scores.filter(pc.field("checkpoint") == checkpoint)
        if not len(here):
            continue
        # The term's start has each of its students once, where `in_term` has several snapshots.
        examples = target.examples(TERM_START if checkpoint == IN_TERM else checkpoint)
        examples = examples if term_code is None else examples.take(examples.terms == term)
        if checkpoint == IN_TERM:
            days = np.full(len(examples), np.datetime64(early_day, "s"))
            examples = target.relabelled(replace(examples, checkpoint=IN_TERM, days=days))
        examples = examples.labelled()
        rows = pc.index_in(pa.array(examples.student_ids, pa.string()), here["student_id"].combine_chunks())
        here = here.take(rows.drop_null())
        if len(here):
            scored = examples.take(rows.is_valid().to_numpy(zero_copy_only=False))
            risk, listed, reached = (here[name].to_numpy() for name in ("risk", "listed", "reached"))
            yield ScoredExamples(scored, risk, listed), reached
