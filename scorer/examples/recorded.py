"""Examples and labels where each student has one row, with the outcome in a column."""

from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import RecordedTarget
from scorer.errors import ScorerError
from scorer.examples.cohorts import OPEN, Cohorts, Examples


class RecordedCohorts(Cohorts):
    @property
    def target(self) -> RecordedTarget:
        assert self.config.target.kind == "recorded"
        return self.config.target

    def _find_examples(self, checkpoint: str) -> Examples:
        return self._among(self._reached(checkpoint), checkpoint)

    def _find_current(self) -> dict[str, Examples]:
        if self.records.students.empty:
            raise ScorerError("No students are loaded. Load them with `scorer load students FILE`.")
        waiting = self._labels == OPEN
        if not waiting.any():
            raise ScorerError(
                f"There is nobody to score: every student has a value in {self.target.column!r}. "
                "Load the current students with that column blank."
            )
        current = {}
        for checkpoint in reversed(self.target.checkpoint_names):
            here = waiting & self._reached(checkpoint)
            waiting &= ~here
            if here.any():
                current[checkpoint] = self._among(here, checkpoint)
        return dict(reversed(current.items()))

    def _among(self, mask: np.ndarray, checkpoint: str) -> Examples:
        return Examples(self.records, self.config, checkpoint, np.flatnonzero(mask), self._labels[mask])

    def _reached(self, checkpoint: str) -> np.ndarray:
        position = self.target.checkpoint_names.index(checkpoint)
        column = self.target.checkpoints[position].reached
        if position == 0 or column is None:
            return np.ones(len(self.records.students), dtype=bool)
        return self.records.student_values[column].notna().to_numpy()

    @cached_property
    def _labels(self) -> np.ndarray:
        codes, outcomes = pd.factorize(self.records.students["outcome"])
        return np.array([*map(self._label, outcomes), OPEN], dtype=np.int8)[codes]

    def _label(self, outcome: str) -> int:
        target = self.target
        try:
            if target.cuts:
                outcome = target.classes[np.searchsorted(target.cuts, float(outcome), side="right")]
            return [name.casefold() for name in target.outcome_names].index(outcome.casefold())
        except ValueError:
            raise ScorerError(
                f"A stored value of {target.column!r} fits none of target.classes. "
                "Add its class to the config, or load the students again."
            ) from None
