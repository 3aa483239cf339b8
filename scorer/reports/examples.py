"""The records, checkpoints and examples that the backtest, the analysis and the comparison work on."""

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.progress import step
from scorer.records.snapshot import Records, read_records
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.targets import open_target
from scorer.targets.training import TrainingExamples, training_examples
from training.errors import TooLittleData
from training.folds import check_enough


def choose_checkpoints(records: Records, config: Config, name: str | None) -> tuple[str, ...]:
    """The named one, or else all that these records have. Most is known at the last."""
    names = open_target(records, config).checkpoint_names
    if name is not None and name not in names:
        raise ScorerError(f"There is no checkpoint {name!r}. Choose {' or '.join(names)}.")
    return (name,) if name else names


def read_loaded_records(connection: Connection, config: Config) -> Records:
    check_same_origin(connection, config.demo)
    with step("Reading the records"):
        records = read_records(connection, config)
    if records.students.empty:
        raise ScorerError("No students are loaded. Load them with `scorer load students FILE`.")
    return records


def tonights_examples(records: Records, config: Config, checkpoint: str) -> TrainingExamples:
    """What a run would train on tonight, whether or not there is anybody to score."""
    training = training_examples(open_target(records, config), checkpoint)
    try:
        check_enough(training.dataset())
    except TooLittleData as error:
        raise ScorerError(f"At checkpoint {checkpoint}: {error}") from None
    return training
