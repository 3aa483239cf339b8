"""The model version that a card describes, with its examples as the run that trained it had them."""

from dataclasses import dataclass
from datetime import date

from scorer.config import Config, parse_config
from scorer.errors import ScorerError
from scorer.records.snapshot import Records, read_records
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.store.versions import Version, find_version, load_model
from scorer.targets import Target, open_target
from scorer.targets.training import TrainingExamples, training_examples
from training.folds import FEWEST_STUDENTS
from training.model import Model


@dataclass(frozen=True)
class Subject:
    """A model version, and what it learnt from."""

    version: Version
    model: Model
    libraries: dict[str, str]
    # All that is loaded, and the target on the date of training.
    records: Records
    target: Target
    training: TrainingExamples
    # Whether today's config would no longer give this model's target and inputs.
    config_changed: bool

    @property
    def config(self) -> Config:
        """Its `target` is the version's."""
        return self.target.config


def read_subject(connection: Connection, config: Config, model_version: int | None) -> Subject:
    """With no version named, the one that made the most of the list."""
    if model_version is None:
        if not (row := connection.execute(query("card.busiest")).fetchone()):
            raise ScorerError("There is no champion yet. Train one with `scorer run`.")
        model_version = int(row[0])
    model = load_model(connection, model_version)
    version = find_version(connection, model_version)
    [(as_of, settings, libraries)] = connection.execute(query("card.trained_with"), [model_version])
    stored = parse_config(settings, f"the config of model version {model_version}")

    def under(chosen: Config, day: date | None) -> Subject:
        records = read_records(connection, chosen)
        target = open_target(records, chosen, day, version.target)
        training = training_examples(target, version.checkpoint)
        return Subject(version, model, libraries, records, target, training, chosen is not config)

    day = min(as_of, config.today(), stored.today()) if stored.target.has_calendar else None
    # Today's config has today's list and protected groups, but serves only if it gives the model's inputs.
    asked, was_asked = (
        ({"main": each.target} | each.targets).get(version.target) for each in (config, stored)
    )
    subject = under(config, day) if asked == was_asked else None
    if subject is None or subject.training.signature != version.signature:
        subject = under(stored, day)
    dataset = subject.training.dataset()
    if len(dataset) < FEWEST_STUDENTS or dataset.classes != model.classes:
        raise ScorerError(
            f"The records have changed too much to describe model version {model_version}. "
            "Train a new one with `scorer run`."
        )
    return subject
