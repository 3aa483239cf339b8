"""What every kind of target answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.config.target import MAIN
from scorer.errors import ScorerError
from scorer.findings import Finding
from scorer.records.snapshot import Records
from scorer.targets.dated import Dated
from scorer.targets.examples import OPEN, Examples
from training.folds import FEWEST_STUDENTS


@dataclass(frozen=True)
class Checkpoint:
    """A moment at which students are scored, such as `term_end` on 22 December 2017."""

    name: str
    day: date


@dataclass(frozen=True)
class Target(ABC):
    """One question about students, as it stood on one date. Get one from `open_target`."""

    # The kinds of record whose missing rows would turn into wrong labels.
    labels_rest_on: ClassVar[frozenset[str]] = frozenset()

    records: Records
    # Its `target` holds this target's settings.
    config: Config
    as_of: date
    name: str = MAIN
    # Codes of terms whose records are incomplete. No label whose window touches one is given.
    withheld: frozenset[str] = frozenset()
    # What the checks of the labels found.
    findings: tuple[Finding, ...] = ()
    _examples: dict[str, Examples] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    @abstractmethod
    def meaning(self) -> str:
        """The at-risk outcome in words that follow "the chance of"."""

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        """The checkpoints that these records have, in order. `in_term` needs dated records."""
        return self.config.target.checkpoint_names

    def examples(self, checkpoint: str) -> Examples:
        """Everybody who has ever been current at this checkpoint, with or without a label."""
        if checkpoint not in self._examples:
            self._examples[checkpoint] = self._find_examples(checkpoint)
        return self._examples[checkpoint]

    @cached_property
    def current(self) -> dict[str, Examples]:
        """The students to score, by checkpoint. Raises a ScorerError where they are missing."""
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
        """With a calendar, the position of the term that is being scored."""
        return None

    @property
    def term_code(self) -> str | None:
        """With a calendar, the code of the term that is being scored."""
        return None if self.term is None else self.records.terms.at[self.term, "term_code"]

    @property
    def label_terms(self) -> np.ndarray:
        """For each term, the position of the term whose results settle its labels, or -1."""
        return np.full(len(self.records.terms), -1)

    @property
    def matured(self) -> np.ndarray:
        """For each term, whether the day on which its labels are known has come."""
        settled_on = self.records.terms["results_on"].to_numpy()[self.label_terms]
        return (self.label_terms >= 0) & (settled_on <= np.datetime64(self.as_of))

    @property
    def not_scored(self) -> dict[str, pd.Series]:
        """The ids of students who are enrolled and yet not current, by the reason that staff are given."""
        return {}

    @property
    def dated(self) -> Dated | None:
        """What the dated records tell, where there are any."""
        return None

    def relabelled(self, examples: Examples) -> Examples:
        """Examples that an earlier date gave from the same records, with the labels that are known now."""
        return examples

    def example_of(self, student_id: str, checkpoint: str, term_code: str | None) -> Examples:
        """The student as they were scored, even if they have left since. Empty if they are not loaded."""
        student = np.flatnonzero(self.records.students["student_id"] == student_id)
        return Examples(self.records, self.config, checkpoint, student, np.full(len(student), OPEN))

    def days_of(self, checkpoint: str) -> np.ndarray:
        """For each term, the first day of this checkpoint."""
        return self.records.terms["starts_on"].to_numpy()

    def past_checkpoints(self, name: str, terms: int, week: int) -> list[Checkpoint]:
        """The days on which to replay a checkpoint, in the last so many terms with labels. Oldest first.

        `in_term` is replayed at the end of this `week`.
        """
        return []

    @abstractmethod
    def _find_examples(self, checkpoint: str) -> Examples: ...

    @abstractmethod
    def _find_current(self) -> dict[str, Examples]: ...
