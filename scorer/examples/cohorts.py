"""Examples, and what both kinds of target tell about them."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.examples.features import Inputs, build_inputs
from scorer.examples.history import History
from scorer.examples.records import Records
from training.data import Dataset
from training.folds import FEWEST_STUDENTS

AT_RISK = 0
# A negative label says why an example has none.
OPEN, TRANSFERRED, EXCLUDED, NOT_LOADED, WITHHELD = -1, -2, -3, -4, -5
WHY_UNLABELLED = {
    OPEN: "outcome not yet known",
    TRANSFERRED: "transferred",
    EXCLUDED: "excluded (death or service)",
    NOT_LOADED: "the horizon term's enrolments are not loaded",
    WITHHELD: "withheld, as a term in the window is incomplete",
}


@dataclass(frozen=True)
class Examples:
    """Students at one checkpoint, in order of id and then term. Features are computed only when asked for."""

    records: Records
    config: Config
    checkpoint: str
    # Positions in `records.students`.
    students: np.ndarray
    # Positions in `config.target.outcome_names`, or a key of WHY_UNLABELLED.
    labels: np.ndarray
    # With a calendar, positions in `records.enrolments`.
    enrolments: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.students)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The examples at these positions, or under this mask."""
        enrolments = None if self.enrolments is None else self.enrolments[rows]
        return replace(self, students=self.students[rows], labels=self.labels[rows], enrolments=enrolments)

    def labelled(self) -> Self:
        return self.take(self.labels >= 0)

    def sample(self, most: int) -> Self:
        """At most this many examples. A hash of the id picks the students, so each night picks alike."""
        if len(self) <= most:
            return self
        draws = self.records.draws[self.students]
        return self.take(draws < np.partition(draws, most)[most])

    @cached_property
    def student_ids(self) -> pd.Series:
        return self.records.students["student_id"].take(self.students).reset_index(drop=True)

    @cached_property
    def terms(self) -> np.ndarray | None:
        """With a calendar, positions in `records.terms`."""
        return (
            None if self.enrolments is None else self.records.enrolments["term"].to_numpy()[self.enrolments]
        )

    @cached_property
    def history(self) -> History:
        return History(self.records, self.config, self.checkpoint, self.students, self.enrolments)

    def values(self, name: str) -> pd.Series:
        """A config column's latest known value, spelt as in the record. It need not be an input."""
        return self.history.latest(name)

    def inputs(self, steps: int = 0, kept_out: Collection[str] = ()) -> Inputs:
        """What a model reads: at least `steps` terms of each per-term column, and nothing of `kept_out`."""
        return build_inputs(self.history, steps, kept_out)

    def dataset(self, steps: int = 0, kept_out: Collection[str] = ()) -> Dataset:
        """The labelled examples, for training. An outcome that nobody has had is not among its classes."""
        examples = self.labelled().sample(self.config.model.max_examples)
        inputs = examples.inputs(steps, kept_out)
        occurring = np.union1d([AT_RISK], examples.labels)
        periods = np.cumsum(self.records.terms["required"].to_numpy())
        return Dataset(
            frame=inputs.frame,
            features=inputs.features,
            classes=tuple(self.config.target.outcome_names[label] for label in occurring),
            labels=np.searchsorted(occurring, examples.labels),
            students=examples.student_ids.to_numpy(object),
            periods=None if examples.terms is None else periods[examples.terms],
        )


@dataclass(frozen=True)
class Cohorts(ABC):
    """Who was, and who is, a current student, as known on one date."""

    records: Records
    config: Config
    as_of: date
    # Codes of terms whose records are incomplete. No label whose window touches one is given.
    withheld: frozenset[str] = frozenset()
    _examples: dict[str, Examples] = field(default_factory=dict, init=False, repr=False, compare=False)

    def withholding(self, term_codes: Collection[str]) -> Self:
        return replace(self, withheld=frozenset(term_codes))

    def examples(self, checkpoint: str) -> Examples:
        """Everybody who has ever been current at this checkpoint, with or without a label."""
        if checkpoint not in self._examples:
            self._examples[checkpoint] = self._find_examples(checkpoint)
        return self._examples[checkpoint]

    @abstractmethod
    def _find_examples(self, checkpoint: str) -> Examples: ...

    @abstractmethod
    def _find_current(self) -> dict[str, Examples]: ...

    @cached_property
    def current(self) -> dict[str, Examples]:
        """The students to score, by checkpoint. Raises a ScorerError where there are none."""
        try:
            return self._find_current()
        except ScorerError as error:
            if not 0 < len(self.records.students) < FEWEST_STUDENTS:
                raise
            raise ScorerError(
                f"Too few students are loaded: {len(self.records.students)}, where training needs at least "
                f"{FEWEST_STUDENTS} whose outcome is known. {error}"
            ) from None

    @property
    def term(self) -> int | None:
        """With a calendar, the position of the latest required term that has begun."""
        return None

    @property
    def term_code(self) -> str | None:
        return None if self.term is None else self.records.terms.at[self.term, "term_code"]

    @property
    def between_terms(self) -> pd.Series:
        """Ids of the students who are enrolled only in an optional term since, and so are not scored."""
        return self.records.students["student_id"][:0]
