"""Past dates to replay: what could be trained on then, who was scored, and what became of them."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.config.target import TERM_START
from scorer.errors import ScorerError
from scorer.examples import Cohorts, Examples, Records, build_cohorts
from scorer.examples.calendar import checkpoint_dates
from scorer.examples.cohorts import OPEN
from scorer.monitoring.incomplete_terms import find_incomplete_terms
from scorer.nightly.candidates import TrainingExamples, training_examples
from training.data import Dataset
from training.errors import TooLittleData
from training.folds import check_enough


@dataclass(frozen=True)
class Split:
    as_of: date
    term_code: str
    checkpoint: str
    training: TrainingExamples
    # The current students as they stood then, with the labels that are known today.
    scored: Examples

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


def guarded_cohorts(records: Records, config: Config, as_of: date | None = None) -> Cohorts:
    """The cohorts as that night's run has them, without the labels that touch an incomplete term."""
    cohorts = build_cohorts(records, config, as_of)
    return cohorts.withholding(find_incomplete_terms(cohorts)[0])


def require_calendar(config: Config) -> None:
    if config.target.kind == "recorded":
        raise ScorerError(
            "A backtest replays past terms, and records with an outcome column have no dates. "
            "`scorer models card` gives this model's out-of-fold figures."
        )


def past_dates(records: Records, config: Config, checkpoint: str, count: int) -> list[date]:
    """The days on which the checkpoint began in the last terms whose labels are known, oldest first."""
    require_calendar(config)
    terms = records.terms
    labelled = np.unique(np.asarray(guarded_cohorts(records, config).examples(checkpoint).labelled().terms))
    days = checkpoint_dates(terms, checkpoint == TERM_START)[labelled]
    # Where results come out after the next term has begun, no night scores at term_end.
    required = np.flatnonzero(terms["required"])
    following = terms["starts_on"].to_numpy()[required[np.searchsorted(required, labelled) + 1]]
    return days[days < following][-count:].astype("datetime64[D]").tolist()


def split_on(records: Records, config: Config, day: date) -> Split:
    then = guarded_cohorts(records, config, day)
    [(checkpoint, current)] = then.current.items()
    scored = with_hindsight(current, guarded_cohorts(records, config))
    return Split(day, str(then.term_code), checkpoint, training_examples(then, checkpoint), scored)


def with_hindsight(examples: Examples, later: Cohorts) -> Examples:
    """These examples with the labels that the later cohorts give them. Both come from the same records."""
    known = later.examples(examples.checkpoint)
    keys, wanted = (each.records.keys(each.students, np.asarray(each.terms)) for each in (known, examples))
    labels = pd.Series(known.labels, keys).reindex(wanted, fill_value=OPEN)
    return replace(examples, labels=labels.to_numpy())
