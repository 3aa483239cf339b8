"""Examples: students at a checkpoint, with their labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.records.snapshot import Records
from scorer.targets.dated import Dated
from scorer.targets.features import Inputs, build_inputs
from scorer.targets.history import History
from training.data import Dataset

AT_RISK = 0
# A negative label says why an example has none.
OPEN, TRANSFERRED, EXCLUDED, NOT_LOADED, WITHHELD, UNGRADED, ENTRY_UNKNOWN = range(-1, -8, -1)
WHY_UNLABELLED = {
    OPEN: "outcome not yet known",
    TRANSFERRED: "transferred",
    EXCLUDED: "excluded (death or service)",
    NOT_LOADED: "the horizon term's enrolments are not loaded",
    WITHHELD: "withheld, as a term in the window is incomplete",
    UNGRADED: "a course has no final grade",
    ENTRY_UNKNOWN: "first enrolled before the records begin",
}


@dataclass(frozen=True)
class Examples:
    """Students at one checkpoint, in order of id, term and day. Features are computed only when asked for."""

    records: Records
    config: Config
    checkpoint: str
    # Positions in `records.students`.
    students: np.ndarray
    # Positions in `config.target.outcome_names`, or a key of WHY_UNLABELLED.
    labels: np.ndarray
    # With a calendar, positions in `records.enrolments`.
    enrolments: np.ndarray | None = None
    # With a calendar, the day on which each is seen.
    days: np.ndarray | None = None
    # Examples of a higher period are more recent. With a calendar, it counts required terms.
    periods: np.ndarray | None = None
    # Where there are dated records, the features that they give.
    dated: Dated | None = None

    def __len__(self) -> int:
        return len(self.students)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The examples at these positions, or under this mask."""
        columns = {
            name: getattr(self, name) for name in ("students", "labels", "enrolments", "days", "periods")
        }
        return replace(self, **{name: values[rows] for name, values in columns.items() if values is not None})

    def labelled(self) -> Self:
        """Those whose outcome is known."""
        return self.take(self.labels >= 0)

    def sample(self, most: int) -> Self:
        """At most this many examples. A hash of the id picks the students, so each night picks alike."""
        if len(self) <= most:
            return self
        draws = self.records.draws[self.students]
        return self.take(draws < np.partition(draws, most)[most])

    @cached_property
    def student_ids(self) -> pd.Series:
        """The id of each example's student."""
        return self.records.students["student_id"].take(self.students).reset_index(drop=True)

    @cached_property
    def terms(self) -> np.ndarray | None:
        """With a calendar, positions in `records.terms`."""
        return None if self.enrolments is None else self.history.terms

    @cached_property
    def history(self) -> History:
        """What was known of each student at the checkpoint."""
        return History(self.records, self.config, self.checkpoint, self.students, self.enrolments, self.days)

    def values(self, name: str) -> pd.Series:
        """A config column's latest known value, spelt as in the record. It need not be an input."""
        return self.history.latest(name)

    def inputs(self, steps: int = 0, kept_out: Collection[str] = ()) -> Inputs:
        """What a model reads: at least `steps` terms of each per-term column, and nothing of `kept_out`."""
        return build_inputs(self.history, self.dated, steps, kept_out)

    def dataset(self, steps: int = 0, kept_out: Collection[str] = ()) -> Dataset:
        """The labelled examples, for training. An outcome that nobody has had is not among its classes."""
        examples = self.labelled().sample(self.config.model.max_examples)
        inputs = examples.inputs(steps, kept_out)
        occurring = np.union1d([AT_RISK], examples.labels)
        return Dataset(
            frame=inputs.frame,
            features=inputs.features,
            classes=tuple(self.config.target.outcome_names[label] for label in occurring),
            labels=np.searchsorted(occurring, examples.labels),
            students=examples.student_ids.to_numpy(object),
            periods=examples.periods,
        )
