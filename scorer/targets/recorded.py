"""Examples and labels where each student has one row, with the outcome in a column."""

from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import RecordedSettings
from scorer.errors import ScorerError
from scorer.targets.examples import OPEN, Examples
from scorer.targets.target import Target


class RecordedTarget(Target):
    """At risk means one class of a column in the students' file."""

    @property
    def settings(self) -> RecordedSettings:
        """Its section of the config."""
        assert self.config.recorded
        return self.config.recorded

    @property
    def meaning(self) -> str:
        return f'the outcome "{self.settings.outcome_names[0]}"'

    def _find_examples(self, checkpoint: str) -> Examples:
        return self._among(self._reached(checkpoint), checkpoint)

    def _find_current(self) -> dict[str, Examples]:
        if self.records.students.empty:
            raise ScorerError("No students are loaded. Load them with `scorer load students FILE`.")
        waiting = self._labels == OPEN
        if not waiting.any():
            raise ScorerError(
                f"There is nobody to score: every student has a value in {self.settings.column!r}. "
                "Load the current students with that column blank."
            )
        current = {}
        for checkpoint in reversed(self.settings.checkpoint_names):
            here = waiting & self._reached(checkpoint)
            waiting &= ~here
            if here.any():
                current[checkpoint] = self._among(here, checkpoint)
        return dict(reversed(current.items()))

    def _among(self, mask: np.ndarray, checkpoint: str) -> Examples:
        return Examples(self.records, self.config, checkpoint, np.flatnonzero(mask), self._labels[mask])

    def _reached(self, checkpoint: str) -> np.ndarray:
        position = self.settings.checkpoint_names.index(checkpoint)
        column = self.settings.checkpoints[position].reached
        if position == 0 or column is None:
            return np.ones(len(self.records.students), dtype=bool)
        return self.records.student_values[column].notna().to_numpy()

    @cached_property
    def _labels(self) -> np.ndarray:
        # The main target's column is stored apart. Another target may read any column that is no input.
        cells = self.records.student_values.get(self.settings.column, self.records.students["outcome"])
        codes, outcomes = pd.factorize(cells)
        return np.array([*(self._label(_spelt(outcome)) for outcome in outcomes), OPEN], dtype=np.int8)[codes]

    def _label(self, outcome: str) -> int:
        settings = self.settings
        try:
            if settings.cuts:
                outcome = settings.classes[np.searchsorted(settings.cuts, float(outcome), side="right")]
            return [name.casefold() for name in settings.outcome_names].index(outcome.casefold())
        except ValueError:
            raise ScorerError(
                f"A stored value of {settings.column!r} fits none of target.classes. "
                "Add its class to the config, or load the students again."
            ) from None


def _spelt(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:g}"
