"""Past dates to replay: what could be trained on then, who was scored, and what became of them."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.records.snapshot import Records
from scorer.targets import Examples, open_target
from scorer.targets.by_term import JUDGED_WEEK
from scorer.targets.training import TrainingExamples, training_examples
from training.data import Dataset
from training.errors import TooLittleData
from training.folds import check_enough


@dataclass(frozen=True)
class Split:
    as_of: date
    # The position of the term that was being scored.
    term: int
    checkpoint: str
    training: TrainingExamples
    # The current students as they stood then, with the labels that are known today.
    scored: Examples

    @property
    def term_code(self) -> str:
        return self.scored.records.terms.at[self.term, "term_code"]

    @property
    def train(self) -> Examples:
        return self.training.examples

    @property
    def kept_out(self) -> frozenset[str]:
        return self.training.kept_out

    @property
    def test(self) -> Examples:
        return self.scored.labelled()

    def dataset(self, steps: int = 0) -> Dataset:
        """Raises `TooLittleData` where no model that could be judged was to be had on that date."""
        dataset = self.training.dataset(steps)
        check_enough(dataset)
        names = self.scored.config.target.outcome_names
        if unseen := [names[label] for label in np.setdiff1d(self.test.labels, self.train.labels)]:
            raise TooLittleData(f"No training example had yet ended as {unseen[0]!r}.")
        return dataset

    def arrays(self, steps: int = 0) -> tuple[Dataset, pd.DataFrame, np.ndarray]:
        """What to train on, what to score, and the true positions in `dataset.classes`."""
        dataset, test = self.dataset(steps), self.test
        return dataset, test.inputs(steps, self.kept_out).frame, class_positions(test, dataset.classes)


def class_positions(examples: Examples, classes: tuple[str, ...]) -> np.ndarray:
    """Labelled examples' positions among a model's classes, or -1 for an outcome that it has not seen."""
    return pd.Index(classes).get_indexer(examples.config.target.outcome_names)[examples.labels]


def require_calendar(config: Config) -> None:
    if not config.target.has_calendar:
        raise ScorerError(
            "A backtest replays past terms, and records with an outcome column have no dates. "
            "`scorer models card` gives this model's out-of-fold figures."
        )


def past_dates(
    records: Records, config: Config, checkpoint: str, count: int, week: int = JUDGED_WEEK
) -> list[date]:
    """In the last terms with labels, oldest first: the checkpoint's first day, or the end of a `week`."""
    require_calendar(config)
    return [each.day for each in open_target(records, config).past_checkpoints(checkpoint, count, week)]


def split_on(records: Records, config: Config, day: date, earlier: Split | None = None) -> Split:
    """An `earlier` split of the same term and checkpoint lends its training examples."""
    then = open_target(records, config, day)
    [(checkpoint, current)] = then.current.items()
    scored = open_target(records, config).relabelled(current)
    if earlier and (earlier.term, earlier.checkpoint) == (then.term, checkpoint):
        return replace(earlier, as_of=day, scored=scored)
    return Split(day, then.term or 0, checkpoint, training_examples(then, checkpoint), scored)
