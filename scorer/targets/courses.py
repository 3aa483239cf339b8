"""Examples and labels from the results of courses."""

from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import TERM_END, TERM_START
from scorer.errors import ScorerError
from scorer.records.calendar import NEVER, day_numbers
from scorer.records.feeds import in_progress
from scorer.targets.by_term import DROPPED_EVERYTHING, CalendarTarget, first_that_holds
from scorer.targets.examples import OPEN, UNGRADED, WITHHELD, Examples
from scorer.targets.in_term.courses import not_passed

NOT_PASSED, PASSED = range(2)
# With fewer of a class's grades than this, the drops alone would make it look as if nobody passed.
LEAST_GRADED = 0.5


class CoursesTarget(CalendarTarget):
    """At risk means failing, or withdrawing from, a course that is in progress.

    Terms may overlap. A student with courses in two is one example, of the term that began last.
    """

    labels_rest_on = frozenset({"courses"})

    @property
    def meaning(self) -> str:
        return "failing or withdrawing from a course that is now in progress"

    @cached_property
    def term(self) -> int:
        """The latest term in progress that has students, required if any is. Or else the last required."""
        terms, required = self._in_progress.tolist(), self.records.terms["required"].to_numpy()
        return max(terms, key=lambda term: (required[term], term)) if terms else super().term

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        return super().checkpoint_names[:-1]

    @cached_property
    def label_terms(self) -> np.ndarray:
        return np.arange(len(self.records.terms))

    @cached_property
    def not_scored(self) -> dict[str, pd.Series]:
        students = self._students[self._enrolled_now]
        without = np.setdiff1d(students, self._students[self._holding_now])
        dropped = np.unique(students[self._dropped_now])
        return self._staying(
            {DROPPED_EVERYTHING: dropped, "No course is loaded": np.setdiff1d(without, dropped)}
        )

    def _find_current(self) -> dict[str, Examples]:
        if self.checkpoint.name == TERM_END:
            return {}
        if not len(self._in_progress):
            raise ScorerError(self._why_no_enrolments())
        if not np.isin(self.records.courses["term"], self._in_progress).any():
            raise ScorerError(
                f"No courses are loaded for term {self.term_code}. Load them with `scorer load courses FILE`."
            )
        rows = self._holding_now
        return {self.checkpoint.name: self._seen_now(rows, self.checkpoint.name)} if len(rows) else {}

    def _asked_about(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        courses = self._timetables(rows, days).rows
        latest, held = np.full(len(rows), -1), courses[courses["held"]]
        latest[held["owner"]] = held["term"]
        return latest == self._terms[rows]

    def _labels(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        timetables = self._timetables(rows, days)
        courses, withheld = timetables.rows, self.records.terms["term_code"].isin(self.withheld).to_numpy()

        def some(marked: np.ndarray | pd.Series) -> np.ndarray:
            return timetables.total(courses["held"].to_numpy() & np.asarray(marked)) > 0

        verdicts = [
            (~self.matured[self._terms[rows]] | some(~self.matured[courses["term"]]), OPEN),
            (some(withheld[courses["term"]]), WITHHELD),
            (some(~self._graded[courses.index]) | (timetables.held == 0), UNGRADED),
            (some(not_passed(courses)), NOT_PASSED),
            (some(courses["result"] != "passed"), UNGRADED),
        ]
        return first_that_holds(verdicts, PASSED)

    def _periods(self, rows: np.ndarray) -> np.ndarray:
        return self._terms[rows] + 1

    def _scored_until(self, checkpoint: str) -> np.ndarray:
        return self.days_of(TERM_END)

    @cached_property
    def _graded(self) -> np.ndarray:
        """For each course row, whether the grades of its class are loaded."""
        courses = self.records.courses
        stayed = (courses["dropped"] == NEVER) & ~courses["result"].isin(["withdrawn", "audit"])
        graded = courses["result"].isin(["passed", "failed"]).astype(float).where(stayed)
        shares = graded.groupby([courses["term"], courses["course"].cat.codes]).transform("mean")
        return (shares.fillna(1) >= LEAST_GRADED).to_numpy()

    @property
    def _current_terms(self) -> np.ndarray:
        return self._in_progress

    @property
    def _scored_terms(self) -> np.ndarray:
        return self.days_of(TERM_START) <= self._today

    @cached_property
    def _in_progress(self) -> np.ndarray:
        terms = in_progress(self.records.terms, [day_numbers(self.as_of)])
        return terms[self.records.enrolments_per_term[terms] > 0]

    @cached_property
    def _enrolled_now(self) -> np.ndarray:
        rows = np.flatnonzero(np.isin(self._terms, self._in_progress))
        return rows[~self.departures.gone_now(self._students[rows], self._today)]

    @cached_property
    def _holding_now(self) -> np.ndarray:
        rows = self._enrolled_now
        return rows[self._asked_about(rows, np.full(len(rows), self._today))]
