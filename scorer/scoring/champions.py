"""Trains candidates where there is need, and passes them through the gate."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import pandas as pd

from scorer.errors import ScorerError
from scorer.findings import Finding
from scorer.progress import log
from scorer.scoring.gate import Candidate, judge, train_candidate, why_unreadable
from scorer.store import versions
from scorer.store.connection import Connection
from scorer.store.runs import Run
from scorer.store.versions import Version
from scorer.targets import Examples, Target
from scorer.targets.training import TrainingExamples, training_examples
from training.data import Dataset
from training.errors import TooLittleData
from training.families import steps_wanted
from training.folds import check_enough
from training.metrics import paired_interval, row_log_loss
from training.model import Model


@dataclass(frozen=True)
class Champion:
    """The model that scores one checkpoint tonight."""

    model_version: int
    model: Model
    # Tonight's training examples, with the features that this model reads.
    dataset: Dataset
    # What `Examples.inputs` needs to build those features.
    steps: int
    kept_out: frozenset[str]
    # Why each of those columns is kept out.
    findings: Sequence[Finding] = ()

    def frame_of(self, examples: Examples) -> pd.DataFrame:
        """The features that the model reads, for any examples of its checkpoint."""
        return examples.inputs(self.steps, self.kept_out).frame


class NoModel(Exception):
    """Says why a checkpoint has no eligible model."""


def choose_champions(
    run: Run, target: Target, retrain: bool, cluster: Executor | None
) -> dict[str, Champion]:
    """The champion of each checkpoint in use that has one. Raises a ScorerError where none has."""
    champions, lacking = {}, []
    for checkpoint in target.current:
        training = training_examples(target, checkpoint)
        try:
            champions[checkpoint] = _Contest(run, target.name, training).champion(retrain, cluster)
        except NoModel as why:
            lacking.append(Finding("no_model", checkpoint, f"There is no model for {checkpoint}. {why}"))
    if lacking and not champions:
        raise ScorerError(" ".join(["Nobody can be scored.", *(finding.message for finding in lacking)]))
    run.report(lacking, target.name)
    return champions


def reigning_risks(connection: Connection, target: Target) -> pd.Series:
    """The current students' risks by id, from the stored champions. Raises a ScorerError if one lacks."""
    risks = []
    for checkpoint, examples in target.current.items():
        champion = _reigning(versions.read_versions(connection, checkpoint, target.name))
        frame = examples.inputs(steps_wanted(champion.family) if champion else 0).frame
        model = champion and versions.load_model(connection, champion.model_version)
        if model and all(feature.name in frame for feature in model.features):
            risks.append(pd.Series(model.predict(frame)[:, 0], examples.student_ids))
    if not risks or len(risks) < len(target.current):
        raise ScorerError("No champion can read tonight's records.")
    return pd.concat(risks)


class _Contest:
    """Tonight's choice of a champion for one checkpoint of one target."""

    def __init__(self, run: Run, target: str, training: TrainingExamples) -> None:
        self.run, self.target, self.training = run, target, training
        self.checkpoint, self.config = training.examples.checkpoint, training.examples.config

    def champion(self, retrain: bool, cluster: Executor | None) -> Champion:
        training = self.training
        self._retire_if_ineligible()
        shortage = _shortage(training)
        trained = {}
        for family in () if shortage else self.config.model.families:
            history = self._history()
            last = next((version for version in history if version.family == family), None)
            if last and not retrain and _would_repeat(last, training, history):
                self._decide(
                    last.model_version, "unchanged", "the examples and the config are as it had them"
                )
                continue
            candidate = train_candidate(training, family, cluster)
            trained[self._pass_through_gate(candidate, history)] = candidate.model

        history = self._history()
        champion = _reigning(history)
        if champion is None:
            raise NoModel(shortage or _no_better_than_base_rate(history[0]))
        if shortage:
            self._report("training", f"The {self.checkpoint} champion could not be retrained. {shortage}")
        number, steps = champion.model_version, steps_wanted(champion.family)
        model = trained.get(number) or versions.load_model(self.run.connection, number)
        return Champion(number, model, training.dataset(steps), steps, training.kept_out, training.findings)

    def _history(self) -> list[Version]:
        return versions.read_versions(self.run.connection, self.checkpoint, self.target)

    def _retire_if_ineligible(self) -> None:
        """A pin is no protection: the model may read a column that is no longer allowed."""
        champion = _reigning(self._history())
        why = champion and (
            champion.why_ineligible(self.training.signature, self.config.model.families)
            or why_unreadable(champion.metrics.get("learnt_from", {}), self.training.dataset())
        )
        if not (champion and why):
            return
        versions.retire_champion(self.run.connection, self.target, self.checkpoint)
        self._decide(champion.model_version, "retired", why)
        if champion.pinned:
            self._report("pin", f"Pinned model version {champion.model_version} is ineligible: {why}.")

    def _pass_through_gate(self, candidate: Candidate, history: list[Version]) -> int:
        training, connection = self.training, self.run.connection
        dataset, champion = training.dataset(), _reigning(history)
        base_rate = row_log_loss(dataset.labels, training.baselines["base_rate"])
        rival = versions.load_model(connection, champion.model_version) if champion else None
        verdict = judge(
            candidate.losses,
            base_rate,
            row_log_loss(dataset.labels, training.out_of_fold(rival)) if rival else None,
            dataset.students,
            newer_labels=_has_newer_labels(training, history),
            same_recipe=bool(rival and rival.recipe == candidate.model.recipe),
            pinned=bool(champion and champion.pinned),
        )
        model_version = self._store(candidate)
        if verdict.promoted:
            versions.crown(connection, self.target, self.checkpoint, model_version)
        self._decide(
            model_version, "promoted" if verdict.promoted else "rejected", verdict.reason, verdict.figures
        )
        *_, high = paired_interval(candidate.losses, base_rate, dataset.students)
        if (champion or verdict.promoted) and high >= 0:
            self._report(
                "weak_model",
                f"Tonight's {self.checkpoint} candidate is not clearly better than the base rate. "
                "The labels may be wrong, or the columns say little.",
            )
        return model_version

    def _store(self, candidate: Candidate) -> int:
        origin = {
            "run_id": self.run.run_id,
            "target": self.target,
            "checkpoint": self.checkpoint,
            "signature": self.training.signature,
            "fingerprint": self.training.fingerprint(candidate.model.recipe.family),
            "examples": len(self.training.examples),
            "labelled_through": self.training.labelled_through,
        }
        return versions.store_model(
            self.run.connection, candidate.model, self.config, candidate.metrics, origin
        )

    def _decide(
        self, model_version: int, decision: str, reason: str, figures: dict[str, float] | None = None
    ) -> None:
        versions.record_decision(
            self.run.connection, self.run.run_id, model_version, decision, reason, figures
        )
        loss = f" (log-loss {figures['candidate_log_loss']:.4f})" if figures else ""
        log.info("Model version %d %s: %s%s", model_version, decision, reason, loss)

    def _report(self, kind: str, message: str) -> None:
        self.run.report([Finding(kind, self.checkpoint, message)], self.target)


def _reigning(history: list[Version]) -> Version | None:
    return next((version for version in history if version.status == "champion"), None)


def _shortage(training: TrainingExamples) -> str | None:
    try:
        check_enough(training.dataset())
    except TooLittleData as error:
        return str(error)
    return None


def _would_repeat(last: Version, training: TrainingExamples, history: list[Version]) -> bool:
    """Whether training would only give the last candidate again, to the same verdict."""
    if last.trained_on_erased or last.fingerprint != training.fingerprint(last.family):
        return False
    return _reigning(history) is not None or last.metrics["log_loss"] >= last.base_rate_loss


def _has_newer_labels(training: TrainingExamples, history: list[Version]) -> bool:
    """Newer than those of every past champion, so that one corrected record does not undo a rollback."""
    past = [version for version in history if version.promoted_at and version.signature == training.signature]
    past = [version for version in past if not version.trained_on_erased]
    if through := training.labelled_through:
        return all((version.labelled_through or through) < through for version in past)
    return all(version.examples < len(training.examples) for version in past)


def _no_better_than_base_rate(version: Version) -> str:
    return (
        f"The candidate is no better than the base rate (log-loss {version.metrics['log_loss']:.4f} against "
        f"{version.base_rate_loss:.4f}, AUC {version.metrics['auc']:.3f}). Check the labels and the columns."
    )
