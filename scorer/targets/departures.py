"""Who has left. The view `scorer.leaving_outcomes` repeats this rule, and a test holds the two equal.

A student has left once an award, withdrawal, transfer or exclusion of theirs is known, until they come back.
They come back when a later term in which they are enrolled begins, with two exceptions:

- After an award nobody comes back, unless the target has `further_study`.
- A student who has died may still have an enrolment that was made in advance. So after an exclusion, a
  student is back only from the required term after the one in which they enrolled again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorer.records.snapshot import Records

NEVER = np.datetime64("9999-01-01", "s")


@dataclass(frozen=True)
class Departures:
    """The spans of time in which students are gone."""

    records: Records
    further_study: bool

    def gone(self, students: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Whether each student had left on their day, by the outcomes that were known on that day."""
        return self._gone(students, days, self.records.outcomes["known_on"].to_numpy())

    def gone_now(self, students: np.ndarray, today: np.datetime64) -> np.ndarray:
        """Whether each has left by any outcome in the records, which are already cut at today."""
        return self._gone(students, np.full(len(students), today), np.full(len(self.records.outcomes), today))

    def _gone(self, students: np.ndarray, days: np.ndarray, known_on: np.ndarray) -> np.ndarray:
        owners = self.records.outcomes["student"].to_numpy()
        counts = np.bincount(owners, minlength=len(self.records.students))
        first, counts = (np.cumsum(counts) - counts)[students], counts[students]
        gone = np.zeros(len(students), dtype=bool)
        # Each pass takes one outcome of every student who has any left.
        for taken in range(counts.max(initial=0)):
            rows = np.flatnonzero(counts > taken)
            outcomes = first[rows] + taken
            gone[rows] |= (known_on[outcomes] <= days[rows]) & (days[rows] < self._back_on[outcomes])
        return gone

    @cached_property
    def _back_on(self) -> np.ndarray:
        """For each outcome, the day from which it no longer keeps its student away."""
        records, outcomes = self.records, self.records.outcomes
        starts_on, students = records.terms["starts_on"].to_numpy(), outcomes["student"].to_numpy()
        later_term = np.searchsorted(starts_on, starts_on[outcomes["term"]], side="right")
        row = np.searchsorted(records.enrolment_keys, records.keys(students, later_term))
        enrolled = np.append(records.enrolments["student"], -1)[row] == students
        back_on = np.where(enrolled, starts_on[np.append(records.enrolments["term"], 0)[row]], NEVER)

        required = starts_on[records.terms["required"].to_numpy()]
        following = np.append(required, NEVER)[np.searchsorted(required, back_on, side="right")]
        back_on = np.where(outcomes["kind"] == "excluded", following, back_on)
        return back_on if self.further_study else np.where(outcomes["kind"] == "award", NEVER, back_on)
