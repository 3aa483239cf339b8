"""The model card: one page on what a model version predicts, how well, for whom, and what it is not for."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.progress import step
from scorer.reports import evidence_plots as plots
from scorer.reports.card_fairness import audit
from scorer.reports.evidence_tables import bands_table, models_table, rates_table
from scorer.reports.figures import describe_capacity, evaluate, tabulate
from scorer.reports.label_counts import describe_returns, labels_table
from scorer.reports.page import write_page
from scorer.reports.subject import Subject, read_subject
from scorer.reports.table import Table
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.targets import open_target
from scorer.wording import number, percent
from training.families import steps_wanted

EXPLAINED_EXAMPLES = 1_000
DECISIONS = """
    SELECT decided_at::date, decision, reason FROM scorer.decisions
    WHERE model_version = %s AND decision <> 'unchanged' ORDER BY decision_id
"""
PUBLISHED = """
    SELECT term_code, json_object_agg(metric, value)
    FROM scorer.performance LEFT JOIN scorer.terms USING (term_code)
    WHERE target = 'main' AND checkpoint = %s AND NOT exact
    GROUP BY term_code, starts_on HAVING count(value) > 0 ORDER BY starts_on
"""


def write_card(connection: Connection, config: Config, model_version: int | None, path: Path) -> None:
    """With no version named, the card is that of the champion that scores the most students."""
    check_same_origin(connection, config.demo)
    with step("Working out the model card"):
        subject = read_subject(connection, config, model_version)
        version, model, examples = subject.version, subject.model, subject.training.examples
        frame = examples.inputs(steps_wanted(version.family)).frame
        predictions = {version.family: model.out_of_fold(frame, examples.student_ids.to_numpy(object))}
        share = _share_listed(connection, subject.config)
        tables = tabulate(examples, model.classes, predictions | subject.training.baselines, share)
        evaluation = evaluate(tables)
        write_page(
            path,
            "card.html",
            subject.config,
            subject=subject,
            config_changed=subject.config is not config,
            records_changed=subject.training.fingerprint(version.family) != version.fingerprint,
            decisions=connection.execute(DECISIONS, [version.model_version]).fetchall(),
            data=_data(subject),
            inputs=_inputs(subject, config, frame),
            top=describe_capacity(share),
            evaluation=evaluation,
            models=models_table(evaluation),
            bands=bands_table(evaluation),
            calibration=rates_table("Bin", evaluation.calibration),
            calibration_plot=plots.calibration_and_bands(evaluation),
            published=_published(connection, version.checkpoint),
            fairness=audit(examples, tables[version.family]),
        )


def _share_listed(connection: Connection, config: Config) -> float:
    """A number of places is a share of the current students, who are not as many as the examples."""
    if isinstance(config.list.capacity, float):
        return config.list.capacity
    query = "SELECT students_listed::float8 / students_scored FROM scorer.published_run"
    return float(connection.execute(query).fetchall()[0][0])


def _data(subject: Subject) -> dict[str, Any]:
    examples = subject.training.examples
    facts = {
        "labels": labels_table(subject.target, examples),
        "students": len(np.unique(examples.students)),
        "alerts": [finding.message for finding in subject.target.findings],
    }
    if examples.terms is None:
        return facts
    codes = examples.records.terms["term_code"].take(np.unique(examples.terms)).tolist()
    returns = describe_returns(examples, open_target(subject.records, subject.config))
    return facts | {"terms": codes, "came_back": returns}


def _inputs(subject: Subject, today: Config, frame: pd.DataFrame) -> dict[str, Any]:
    model, columns = subject.model, subject.config.columns
    sources = {feature.source: feature.branch for feature in model.features}
    named = {name: (columns[name].label or name) if name in columns else name.strip("[]") for name in sources}
    rows = [
        [branch, "; ".join(named[name] for name in sources if sources[name] == branch)]
        for branch in model.branches
    ]
    sample = frame.sample(min(len(frame), EXPLAINED_EXAMPLES), random_state=0)
    sizes = np.abs(model.explain(sample, ()).contributions).mean(axis=0)
    protected = dict.fromkeys(
        name for name, column in (*columns.items(), *today.columns.items()) if column.protected
    )
    return {
        "table": Table(["Branch", "Columns"], rows, text=2),
        "plot": plots.branch_weights(dict(zip(model.branches, sizes, strict=True))),
        "protected": list(protected),
        "protected_read": [name for name in protected if name in sources],
        "insisted": [name for name in sources if name in columns and columns[name].insist],
        "kept_out": [name for name in sorted(subject.training.kept_out) if name not in sources],
    }


def _published(connection: Connection, checkpoint: str) -> Table:
    rows = [
        [
            term_code or "all",
            number(figures["auc"]),
            *(percent(figures[metric]) for metric in ("mean_risk", "base_rate", "precision", "recall")),
        ]
        for term_code, figures in connection.execute(PUBLISHED, [checkpoint])
    ]
    return Table(["Term", "AUC", "Mean risk", "Had the outcome", "Precision", "Recall"], rows)
