"""The model version that a card describes, with its examples as the run that trained it had them."""

from dataclasses import dataclass
from datetime import date

from scorer.config import Config, parse_config
from scorer.errors import ScorerError
from scorer.records.snapshot import Records, read_records
from scorer.store.connection import Connection
from scorer.store.versions import Version, find_version, load_model
from scorer.targets import Target, open_target
from scorer.targets.training import TrainingExamples, training_examples
from training.folds import FEWEST_STUDENTS
from training.model import Model

BUSIEST_CHAMPION = """
    SELECT model_version FROM scorer.model_versions AS versions WHERE status = 'champion' AND target = 'main'
    ORDER BY (
        SELECT count(*) FROM scorer.predictions WHERE checkpoint = versions.checkpoint AND last_run IS NULL
    ) DESC, model_version DESC
    LIMIT 1
"""
TRAINED_WITH = """
    SELECT runs.as_of, versions.config, libraries
    FROM scorer.model_versions AS versions JOIN scorer.runs USING (run_id) WHERE model_version = %s
"""


@dataclass(frozen=True)
class Subject:
    version: Version
    model: Model
    libraries: dict[str, str]
    # All that is loaded, and the target on the date of training.
    records: Records
    target: Target
    training: TrainingExamples

    @property
    def config(self) -> Config:
        return self.target.config


def read_subject(connection: Connection, config: Config, model_version: int | None) -> Subject:
    """With no version named, the champion of the checkpoint at which most students now are."""
    if model_version is None:
        if not (row := connection.execute(BUSIEST_CHAMPION).fetchone()):
            raise ScorerError("There is no champion yet. Train one with `scorer run`.")
        model_version = int(row[0])
    model = load_model(connection, model_version)
    version = find_version(connection, model_version)
    [(as_of, settings, libraries)] = connection.execute(TRAINED_WITH, [model_version])
    stored = parse_config(settings, f"the config of model version {model_version}")

    def under(chosen: Config, day: date | None) -> Subject:
        records = read_records(connection, chosen)
        target = open_target(records, chosen, day)
        training = training_examples(target, version.checkpoint)
        return Subject(version, model, libraries, records, target, training)

    day = min(as_of, config.today(), stored.today()) if stored.target.has_calendar else None
    # Today's config has today's list and protected groups, but serves only if it gives the model's inputs.
    subject = under(config, day) if config.target == stored.target else None
    if subject is None or subject.training.signature != version.signature:
        subject = under(stored, day)
    dataset = subject.training.dataset()
    if len(dataset) < FEWEST_STUDENTS or dataset.classes != model.classes:
        raise ScorerError(
            f"The records have changed too much to describe model version {model_version}. "
            "Train a new one with `scorer run`."
        )
    return subject
