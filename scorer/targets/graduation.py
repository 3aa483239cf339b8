"""Examples and labels from how long students take to an award."""

from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import GraduationSettings
from scorer.targets.by_term import CalendarTarget, any_within, first_that_holds
from scorer.targets.examples import ENTRY_UNKNOWN, EXCLUDED, NOT_LOADED, OPEN, TRANSFERRED, WITHHELD
from scorer.targets.flows import begins_midway, in_season

NOT_GRADUATED, GRADUATED = range(2)
# Awards may be conferred this long after the results. Until then, a term needs this much of its usual share.
CONFERRING, USUAL_AWARDS = pd.Timedelta(days=180), 0.7


class GraduationTarget(CalendarTarget):
    """At risk means no award within `within` required terms, counting the one of first enrolling.

    A whole intake gets its labels on one day. Early graduates would otherwise be the only recent examples.
    """

    labels_rest_on = frozenset({"outcomes"})

    @property
    def within(self) -> int:
        """How many required terms a student has."""
        assert isinstance(self.config.target, GraduationSettings)
        return self.config.target.within

    @property
    def meaning(self) -> str:
        return f"not graduating within {self.within} main term{'s' * (self.within > 1)} of first enrolling"

    @cached_property
    def label_terms(self) -> np.ndarray:
        """For each term, the last term of the students who enter in it."""
        required = np.flatnonzero(self.records.terms["required"])
        last = np.searchsorted(required, np.arange(len(self.records.terms))) + self.within - 1
        return np.append(required, -1)[last.clip(max=len(required))]

    @cached_property
    def not_scored(self) -> dict[str, pd.Series]:
        rows = self._enrolled_now[~self._dropped_now]
        past = rows[~self._asked_about(rows, np.empty(0))]
        reason = f"Has been here for longer than the {self.within} terms that the target asks about"
        return super().not_scored | self._staying({reason: self._students[past]})

    def _asked_about(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        last = self.label_terms[self._entry[rows]]
        return (last < 0) | (self._terms[rows] <= last)

    def _labels(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        records, entry = self.records, self._entry[rows]
        last = self.label_terms[entry]
        window = [records.keys(self._students[rows], terms) for terms in (entry, last)]
        withheld = np.flatnonzero(records.terms["term_code"].isin(self.withheld))
        verdicts = [
            (~self.matured[entry], OPEN),
            (last > np.flatnonzero(records.enrolments_per_term).max(initial=-1), NOT_LOADED),
            (self._awaiting_awards[last], OPEN),
            (entry <= self._last_unknown_entry, ENTRY_UNKNOWN),
            (any_within(withheld, entry, last), WITHHELD),
            (self._outcome_within("award", *window), GRADUATED),
            (self._outcome_within("excluded", *window), EXCLUDED),
            (self._outcome_within("transfer", *window), TRANSFERRED),
        ]
        return first_that_holds(verdicts, NOT_GRADUATED)

    @cached_property
    def _awaiting_awards(self) -> np.ndarray:
        """Whether each term's awards are yet to come. It has just ended, or the loaded ones stop sooner."""
        records = self.records
        awards = records.outcomes["term"][records.outcomes["kind"] == "award"]
        sizes = records.enrolments_per_term
        shares = np.bincount(awards, minlength=len(sizes)) / sizes.clip(1)
        recent = pd.Timestamp(self.as_of) - records.terms["results_on"] < CONFERRING
        waiting = recent.to_numpy() | (np.arange(len(sizes)) > awards.max())
        for term in np.flatnonzero(waiting).tolist():
            earlier = [each for each in in_season(records, term) if each < term and shares[each]][-3:]
            usual = np.median(shares[earlier]) if earlier else 0
            waiting[term] = shares[term] < USUAL_AWARDS * usual or not (shares[term] or shares[:term].any())
        return waiting

    def _periods(self, rows: np.ndarray) -> np.ndarray:
        # The latest terms with labels hold only final-year students, so recency goes by intake.
        return np.cumsum(self.records.terms["required"].to_numpy())[self._entry[rows]]

    @cached_property
    def _entry(self) -> np.ndarray:
        """For each enrolment, its student's first term."""
        return self._terms[np.searchsorted(self._students, self._students)]

    @cached_property
    def _last_unknown_entry(self) -> int:
        """The first required term with students, if the records begin among earlier intakes. Else -1."""
        loaded = np.flatnonzero(self.records.terms["required"] & (self.records.enrolments_per_term > 0))
        return int(loaded[0]) if begins_midway(self.records) else -1
