"""Looks back through each example's record, and sees only what was known at its checkpoint."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config import Config
from scorer.config.target import TERM_START
from scorer.records.calendar import day_numbers
from scorer.records.snapshot import Records


@dataclass(frozen=True)
class Step:
    """One enrolment for each example at most, such as that a given number of attended terms back."""

    # The examples whose student has such an enrolment, and which it is.
    examples: np.ndarray
    enrolments: np.ndarray
    # Whether that term's results were out at the example's checkpoint.
    posted: np.ndarray


@dataclass(frozen=True)
class History:
    """The one way from an example to a value. A name is that of a config column or a derived one."""

    records: Records
    config: Config
    checkpoint: str
    students: np.ndarray
    enrolments: np.ndarray | None
    days: np.ndarray | None

    def __len__(self) -> int:
        return len(self.students)

    @cached_property
    def terms(self) -> np.ndarray:
        """With a calendar, the position of each example's own term."""
        return self.records.enrolments["term"].to_numpy()[self.enrolments]

    @cached_property
    def day_numbers(self) -> np.ndarray:
        """With a calendar, the number of each example's day."""
        return day_numbers(np.asarray(self.days))

    @cached_property
    def steps(self) -> list[Step]:
        """Step 0 is the example's own term."""
        if self.enrolments is None or self.days is None:
            return []
        students, terms = (self.records.enrolments[name].to_numpy() for name in ("student", "term"))
        results_on = self.records.terms["results_on"].to_numpy()
        examples, rows = np.arange(len(self), dtype=np.int32), self.enrolments.astype(np.int32)
        steps = []
        while len(rows):
            steps.append(Step(examples, rows, results_on[terms[rows]] <= self.days[examples]))
            has_earlier = (rows > 0) & (students[rows - 1] == students[rows])
            examples, rows = examples[has_earlier], rows[has_earlier] - 1
        return steps

    @cached_property
    def last_required(self) -> Step:
        """Each example's latest earlier enrolment in a required term, where it has one."""
        required = self.records.terms["required"].to_numpy()
        terms = self.records.enrolments["term"].to_numpy()
        rows, posted = np.full(len(self), -1), np.zeros(len(self), dtype=bool)
        for step in reversed(self.steps[1:]):
            found = required[terms[step.enrolments]]
            rows[step.examples[found]] = step.enrolments[found]
            posted[step.examples[found]] = step.posted[found]
        examples = np.flatnonzero(rows >= 0)
        return Step(examples, rows[examples], posted[examples])

    def columns_behind(self, name: str) -> tuple[str, ...]:
        return self.config.derived[name].operands if name in self.config.derived else (name,)

    def is_per_term(self, name: str) -> bool:
        return any(self.config.columns[column].record == "enrolments" for column in self.columns_behind(name))

    def first_step(self, name: str) -> int:
        """0 where this term's value is known at the checkpoint, else 1."""
        known = all(self.config.is_known(column, self.checkpoint) for column in self.columns_behind(name))
        return 0 if known else 1

    def latest(self, name: str) -> pd.Series:
        return self.at(name, self.first_step(name) if self.is_per_term(name) else 0)

    def at(self, name: str, back: int) -> pd.Series:
        """Each example's value that many attended terms back, where there is one and it was known."""
        return self.in_step(name, self.steps[back] if back < len(self.steps) else None)

    def in_step(self, name: str, step: Step | None) -> pd.Series:
        if name in self.config.derived:
            first, second = (self.in_step(column, step).to_numpy() for column in self.columns_behind(name))
            return pd.Series(self._combine(name, first, second), copy=False)
        if not self.is_per_term(name):
            return pd.Series(self.records.student_values[name].array.take(self.students), copy=False)
        rows = np.full(len(self), -1)
        if step is not None:
            examples, enrolments = self._visible(name, step)
            rows[examples] = enrolments
        return pd.Series(self.records.enrolment_values[name].array.take(rows, allow_fill=True), copy=False)

    def walk(self, name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A per-term column's known values, newest first: the examples, and their numbers or codes."""
        for step in self.steps:
            examples, enrolments = self._visible(name, step)
            values = [self._raw(column, examples, enrolments) for column in self.columns_behind(name)]
            yield examples, self._combine(name, *values) if name in self.config.derived else values[0]

    def _visible(self, name: str, step: Step) -> tuple[np.ndarray, np.ndarray]:
        per_term = [column for column in self.columns_behind(name) if self.is_per_term(column)]
        if all(self.config.is_known(column, TERM_START) for column in per_term) or step.posted.all():
            return step.examples, step.enrolments
        return step.examples[step.posted], step.enrolments[step.posted]

    def _raw(self, column: str, examples: np.ndarray, enrolments: np.ndarray) -> np.ndarray:
        if not self.is_per_term(column):
            return self.records.student_values[column].to_numpy()[self.students[examples]]
        values = self.records.enrolment_values[column]
        return (values.array.codes if values.dtype == "category" else values.to_numpy())[enrolments]

    def _combine(self, name: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self.config.derived[name].difference:
            return first - second
        return np.divide(first, second, out=np.full_like(first, np.nan), where=second != 0)
