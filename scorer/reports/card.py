"""The model card: one page on what a model version predicts, how well, for whom, and what it is not for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scorer import disclosure
from scorer.advising import wording
from scorer.advising.queries import Row, rows
from scorer.config import Config
from scorer.monitoring.fairness import FairnessRow, audit_errors
from scorer.monitoring.published import ScoredExamples
from scorer.monitoring.sharing import census_of, rounded_fairness
from scorer.progress import step
from scorer.reports import evidence_plots as plots
from scorer.reports import evidence_tables as tables
from scorer.reports import health_tables
from scorer.reports.brief import ROUNDED
from scorer.reports.figures import Evaluation, Figures, by_stage, describe_capacity, evaluate, tabulate
from scorer.reports.label_counts import describe_returns, labels_table
from scorer.reports.page import write_page
from scorer.reports.subject import Subject, read_subject
from scorer.reports.table import Table
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.store.disclosures import disclose
from scorer.store.queries import query
from scorer.targets import Examples, open_target
from training.families import steps_wanted

EXPLAINED_EXAMPLES = 1_000


@dataclass(frozen=True)
class Evidence:
    """All that a card works out from the records. It stands until ten students have changed."""

    model_version: int
    # The list that was judged, such as "the top 10%".
    top: str
    evaluation: Evaluation
    stages: dict[str, Figures]
    labels: Table
    students: str
    came_back: str | None
    # Of a trial list in one term, for a version that did not make the published list.
    fairness: list[FairnessRow]
    fairness_term: str | None


def write_card(connection: Connection, config: Config, model_version: int | None, path: Path) -> None:
    """With no version named, the card is that of the model that made the most of the list."""
    check_same_origin(connection, config.demo)
    with step("Working out the model card"):
        subject = read_subject(connection, config, model_version)
        version, examples = subject.version, subject.training.examples
        frame = examples.inputs(steps_wanted(version.family)).frame
        evidence = _evidence(connection, subject, frame)
        evaluation = evidence.evaluation
        [(in_use,)] = connection.execute(query("card.in_use"), [version.target, version.model_version])
        published = rows(connection, query("card.fairness"), version.target) if in_use else []
        labels = {name: config.label(name) for name in (*config.columns, *subject.config.columns)}
        codes = examples.records.terms["term_code"]
        write_page(
            path,
            "card.html",
            subject.config,
            subject=subject,
            in_use=in_use,
            wording=wording,
            rounding=ROUNDED,
            records_changed=subject.training.fingerprint(version.family) != version.fingerprint,
            decisions=connection.execute(query("card.decisions"), [version.model_version]).fetchall(),
            terms=[] if examples.terms is None else codes.take(np.unique(examples.terms)).tolist(),
            inputs=_inputs(subject, config, frame),
            evidence=evidence,
            own=next(iter(evaluation.models.values())),
            conclusion=tables.conclusion(evaluation, evidence.top),
            rules=tables.rules_table(evaluation),
            stages=tables.stages_table(evidence.stages),
            models=tables.models_table(evaluation),
            bands=tables.bands_table(evaluation),
            calibration=tables.rates_table("From the lowest risks up", evaluation.calibration),
            calibration_plot=plots.calibration_and_bands(evaluation),
            past=health_tables.past_lists(
                rows(connection, query("card.performance"), version.target, version.checkpoint)
            ),
            fairness=health_tables.fairness(published or _trial_rows(evidence), labels),
            glossary=tables.TERMS,
        )


def _evidence(connection: Connection, subject: Subject, frame: pd.DataFrame) -> Evidence:
    version, model, examples = subject.version, subject.model, subject.training.examples
    predictions = {version.family: model.out_of_fold(frame, examples.student_ids.to_numpy(object))}
    share = _share_listed(connection, subject.config)
    judged = tabulate(examples, model.classes, predictions | subject.training.baselines, share, examples)
    own = judged[version.family]
    scored = ScoredExamples(examples, own["risk"].to_numpy(), own["listed"].to_numpy())

    def fresh() -> Evidence:
        trial = scored.take(_latest_term_once(examples))
        config, came_back = subject.config, None
        if config.horizon:
            came_back = describe_returns(examples, open_target(subject.records, config))
        return Evidence(
            version.model_version,
            describe_capacity(share),
            evaluate(judged),
            by_stage(judged),
            labels_table(subject.target, examples),
            disclosure.about(len(np.unique(examples.students))),
            came_back,
            rounded_fairness(trial, audit_errors(trial.examples, trial.risk, trial.listed)),
            trial.term_code,
        )

    name = f"card of {version.target} at {version.checkpoint}: {subject.config.target.question}"
    return disclose(connection, name, census_of(scored), Evidence, fresh)


def _latest_term_once(examples: Examples) -> np.ndarray:
    """The positions of one example of each student in the latest term, so that nobody counts twice."""
    places = np.random.default_rng(0).permutation(len(examples))
    if examples.terms is not None:
        places = places[examples.terms[places] == examples.terms.max()]
    return places[np.unique(examples.students[places], return_index=True)[1]]


def _trial_rows(evidence: Evidence) -> list[Row]:
    return [vars(row) | {"basis": "trial", "term_code": evidence.fairness_term} for row in evidence.fairness]


def _share_listed(connection: Connection, config: Config) -> float:
    """A number of places is a share of the current students. Its digits must not tell how many those are."""
    if isinstance(config.list.capacity, float):
        return config.list.capacity
    [(share,)] = connection.execute(query("card.share_listed"))
    return float(f"{share:.2g}")


def _inputs(subject: Subject, today: Config, frame: pd.DataFrame) -> dict[str, Any]:
    model, config = subject.model, subject.config
    sources = {feature.source: feature.branch for feature in model.features}
    sample = frame.sample(min(len(frame), EXPLAINED_EXAMPLES), random_state=0)
    sizes = np.abs(model.explain(sample, ()).contributions).mean(axis=0)
    # In steps of 5%, which one student more or less will seldom move.
    weights = dict(zip(model.branches, np.round(20 * sizes / (sizes.sum() or 1)) / 20, strict=True))
    lines = [
        [
            wording.words(branch).capitalize(),
            "; ".join(config.label(name) for name in sources if sources[name] == branch),
            f"{weights[branch]:.0%}" if weights[branch] else "under 5%",
        ]
        for branch in sorted(weights, key=weights.__getitem__, reverse=True)
    ]
    columns = config.columns | today.columns
    protected = [
        name for each in (config, today) for name, column in each.columns.items() if column.protected
    ]
    lists = {
        "protected": protected,
        "protected_read": [name for name in protected if name in sources],
        "insisted": [name for name in sources if name in columns and columns[name].insist],
        "kept_out": [name for name in sorted(subject.training.kept_out) if name not in sources],
    }
    named = {key: ", ".join(dict.fromkeys(map(config.label, names))) for key, names in lists.items()}
    return named | {"table": Table(["Part of the record", "What it holds", "Weight"], lines, text=2)}
