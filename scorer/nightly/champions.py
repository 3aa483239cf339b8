"""Trains candidates where there is need, and passes them through the gate."""

from concurrent.futures import Executor

from scorer.errors import ScorerError
from scorer.examples import Cohorts
from scorer.monitoring.alerts import Alert
from scorer.nightly import versions
from scorer.nightly.candidates import Candidate, TrainingExamples, training_examples
from scorer.nightly.gate import judge
from scorer.nightly.ledger import Run
from scorer.nightly.scored import Champion
from scorer.nightly.versions import Version
from scorer.terminal import log
from training.errors import TooLittleData
from training.families import steps_wanted
from training.folds import check_enough
from training.metrics import paired_interval, row_log_loss


class NoModel(Exception):
    """Says why a checkpoint has no eligible model."""


def choose_champions(
    run: Run, cohorts: Cohorts, retrain: bool, cluster: Executor | None
) -> dict[str, Champion]:
    """The champion of each checkpoint in use that has one."""
    champions, lacking = {}, []
    for checkpoint in cohorts.current:
        training = training_examples(cohorts, checkpoint)
        run.alert(training.give_aways)
        try:
            champions[checkpoint] = _champion(run, training, retrain, cluster)
        except NoModel as why:
            lacking.append(Alert("no_model", checkpoint, f"There is no model for {checkpoint}. {why}"))
    if not champions:
        raise ScorerError(" ".join(["Nobody can be scored.", *(alert.message for alert in lacking)]))
    run.alert(lacking)
    return champions


def _champion(run: Run, training: TrainingExamples, retrain: bool, cluster: Executor | None) -> Champion:
    checkpoint = training.examples.checkpoint
    _retire_if_ineligible(run, training)
    shortage = _shortage(training)
    trained = {}
    for family in () if shortage else run.config.model.families:
        history = versions.read_versions(run.connection, checkpoint)
        last = next((version for version in history if version.family == family), None)
        if last and not retrain and _would_repeat(last, training, history):
            _decide(run, last.model_version, "unchanged", "the examples and the config are as it had them")
            continue
        candidate = training.train(family, cluster)
        trained[_pass_through_gate(run, training, candidate, history)] = candidate.model

    history = versions.read_versions(run.connection, checkpoint)
    champion = _reigning(history)
    if champion is None:
        raise NoModel(shortage or _no_better_than_base_rate(history[0]))
    if shortage:
        run.alert(
            [Alert("training", checkpoint, f"The {checkpoint} champion could not be retrained. {shortage}")]
        )
    model = trained.get(champion.model_version) or versions.load_model(run.connection, champion.model_version)
    steps = steps_wanted(champion.family)
    return Champion(champion.model_version, model, training.dataset(steps), steps, training.kept_out)


def _reigning(history: list[Version]) -> Version | None:
    return next((version for version in history if version.status == "champion"), None)


def _retire_if_ineligible(run: Run, training: TrainingExamples) -> None:
    """A pin is no protection: the model may read a column that is no longer allowed."""
    checkpoint = training.examples.checkpoint
    champion = _reigning(versions.read_versions(run.connection, checkpoint))
    why = champion and champion.why_ineligible(training.signature, run.config.model.families)
    if not (champion and why):
        return
    versions.retire_champion(run.connection, checkpoint)
    _decide(run, champion.model_version, "retired", why)
    if champion.pinned:
        run.alert(
            [Alert("pin", checkpoint, f"Pinned model version {champion.model_version} is ineligible: {why}.")]
        )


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


def _pass_through_gate(
    run: Run, training: TrainingExamples, candidate: Candidate, history: list[Version]
) -> int:
    checkpoint, dataset = training.examples.checkpoint, training.dataset()
    champion = _reigning(history)
    base_rate = row_log_loss(dataset.labels, training.baselines["base_rate"])
    rival = versions.load_model(run.connection, champion.model_version) if champion else None
    verdict = judge(
        candidate.losses,
        base_rate,
        training.losses_of(rival) if rival else None,
        dataset.students,
        newer_labels=_has_newer_labels(training, history),
        same_recipe=bool(rival and rival.recipe == candidate.model.recipe),
        pinned=bool(champion and champion.pinned),
    )
    model_version = versions.store_candidate(run.connection, run.run_id, candidate, training)
    if verdict.promoted:
        versions.crown(run.connection, checkpoint, model_version)
    _decide(
        run, model_version, "promoted" if verdict.promoted else "rejected", verdict.reason, verdict.figures
    )
    *_, high = paired_interval(candidate.losses, base_rate, dataset.students)
    if (champion or verdict.promoted) and high >= 0:
        message = (
            f"Tonight's {checkpoint} candidate is not clearly better than the base rate. "
            "The labels may be wrong, or the columns say little."
        )
        run.alert([Alert("weak_model", checkpoint, message)])
    return model_version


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


def _decide(
    run: Run, model_version: int, decision: str, reason: str, figures: dict[str, float] | None = None
) -> None:
    versions.record_decision(run.connection, run.run_id, model_version, decision, reason, figures)
    loss = f" (log-loss {figures['candidate_log_loss']:.4f})" if figures else ""
    log.info("Model version %d %s: %s%s", model_version, decision, reason, loss)
