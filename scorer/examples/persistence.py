"""Examples and labels derived from enrolment history."""

from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import TERM_END, TERM_START, PersistenceTarget
from scorer.errors import ScorerError
from scorer.examples.calendar import checkpoint_dates, horizon_terms
from scorer.examples.cohorts import EXCLUDED, NOT_LOADED, OPEN, TRANSFERRED, WITHHELD, Cohorts, Examples

DROPOUT, ENROLLED, GRADUATE = range(3)


class PersistenceCohorts(Cohorts):
    """Its records are already cut at `as_of`."""

    @property
    def target(self) -> PersistenceTarget:
        assert self.config.target.kind == "persistence"
        return self.config.target

    @cached_property
    def term(self) -> int:
        terms = self.records.terms
        if terms.empty:
            raise ScorerError("No calendar is loaded. Load it with `scorer load terms FILE`.")
        begun = np.flatnonzero(terms["required"] & (terms["starts_on"] <= pd.Timestamp(self.as_of)))
        if not len(begun):
            raise ScorerError(f"No required term in the calendar had begun by {self.as_of}.")
        return int(begun[-1])

    @property
    def checkpoint(self) -> str:
        results_on = self.records.terms.at[self.term, "results_on"]
        return TERM_END if results_on <= pd.Timestamp(self.as_of) else TERM_START

    def _find_current(self) -> dict[str, Examples]:
        rows = np.flatnonzero(self.records.enrolments["term"] == self.term)
        if not len(rows):
            raise ScorerError(self._why_no_enrolments())
        rows = rows[~self._gone_now(rows)]
        if not len(rows):
            raise ScorerError(
                f"There is nobody to score: all the students of term {self.term_code} have left."
            )
        return {self.checkpoint: self._examples_of(rows, self.checkpoint)}

    @cached_property
    def between_terms(self) -> pd.Series:
        students, terms = self._students, self._terms
        since = np.flatnonzero(terms > self.term)
        since = since[~self._gone_now(since)]
        absent = np.setdiff1d(students[since], students[terms == self.term])
        return self.records.students["student_id"].take(absent)

    def _find_examples(self, checkpoint: str) -> Examples:
        dates = checkpoint_dates(self.records.terms, checkpoint == TERM_START)
        reached = self.records.terms["required"].to_numpy() & (dates <= np.datetime64(self.as_of))
        rows = np.flatnonzero(reached[self._terms])
        return self._examples_of(rows[~self._gone(rows, dates, dates)], checkpoint)

    def _examples_of(self, rows: np.ndarray, checkpoint: str) -> Examples:
        return Examples(self.records, self.config, checkpoint, self._students[rows], self._labels(rows), rows)

    @cached_property
    def _students(self) -> np.ndarray:
        return self.records.enrolments["student"].to_numpy()

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.records.enrolments["term"].to_numpy()

    def _gone_now(self, rows: np.ndarray) -> np.ndarray:
        """Every outcome that survived the cut counts, whatever its date."""
        count = len(self.records.terms)
        return self._gone(
            rows, np.full(count, np.datetime64(self.as_of)), np.full(count, np.datetime64("9999"))
        )

    def _gone(self, rows: np.ndarray, enrolled_by: np.ndarray, known_by: np.ndarray) -> np.ndarray:
        """Which enrolments' students had an outcome that ended their study, by a date given for each term."""
        records = self.records
        last_begun = np.searchsorted(records.terms["starts_on"].to_numpy(), enrolled_by, side="right") - 1
        gone = np.zeros(len(rows), dtype=bool)
        students, terms = self._students[rows], self._terms[rows]
        # Each pass takes one outcome of every student who has any left.
        for _, outcomes in records.outcomes.groupby(records.outcomes.groupby("student").cumcount()):
            outcome_of = np.full(len(records.students), -1, dtype=np.int32)
            outcome_of[outcomes["student"]] = np.arange(len(outcomes))
            having = np.flatnonzero(outcome_of[students] >= 0)
            known_on = outcomes["known_on"].to_numpy()[outcome_of[students[having]]]
            having = having[known_on <= known_by[terms[having]]]
            outcome = outcomes.take(outcome_of[students[having]])
            until = records.keys(students[having], last_begun[terms[having]])
            last_enrolled = self._terms[np.searchsorted(records.enrolment_keys, until, side="right") - 1]
            ends_study = outcome["term"].to_numpy() >= last_enrolled
            if not self.target.further_study:
                ends_study |= (outcome["kind"] == "award").to_numpy()
            gone[having[ends_study]] = True
        return gone

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        records = self.records
        horizons = horizon_terms(records.terms, self.target.horizon)
        labels = self._term_verdicts(horizons)[self._terms[rows]]
        matured = np.flatnonzero(labels == DROPOUT)
        rows = rows[matured]
        first = records.enrolment_keys[rows]
        last = records.keys(self._students[rows], horizons[self._terms[rows]])
        labels[matured[_any_within(records.enrolment_keys, last, last)]] = ENROLLED
        known = records.outcomes[records.outcomes["known_on"] <= pd.Timestamp(self.as_of)]
        # Later kinds overrule earlier ones.
        for kind, label in (("award", GRADUATE), ("transfer", TRANSFERRED), ("excluded", EXCLUDED)):
            outcomes = known[known["kind"] == kind]
            if len(outcomes):
                keys = records.keys(outcomes["student"].to_numpy(), outcomes["term"].to_numpy())
                labels[matured[_any_within(keys, first, last)]] = label
        return labels

    def _term_verdicts(self, horizons: np.ndarray) -> np.ndarray:
        """For each term, why its examples have no label; else DROPOUT, until a record says otherwise."""
        terms = self.records.terms
        withheld = np.flatnonzero(terms["term_code"].isin(self.withheld))
        return np.select(
            [
                (horizons < 0) | (terms["results_on"].to_numpy()[horizons] > np.datetime64(self.as_of)),
                self.records.enrolments_per_term[horizons] == 0,
                _any_within(withheld, np.arange(len(terms)), horizons),
            ],
            [OPEN, NOT_LOADED, WITHHELD],
            DROPOUT,
        ).astype(np.int8)

    def _why_no_enrolments(self) -> str:
        terms = self.records.terms
        missing = f"Term {self.term_code}, the latest required term on {self.as_of}, has no enrolments."
        loaded = terms[self.records.enrolments_per_term > 0]
        if not loaded["required"].any():
            return f"{missing} Load them with `scorer load enrolments FILE`."
        last, last_required = loaded.iloc[-1], loaded[loaded["required"]].iloc[-1]
        return (
            f"{missing} The last term with any is {last['term_code']}. Load the newer ones, or score a past "
            f"date, as with `scorer run --as-of {last_required['results_on']:%Y-%m-%d}`."
        )


def _any_within(ordered: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """For each range, whether one of the ordered values lies in it, ends included."""
    return np.searchsorted(ordered, first, side="left") < np.searchsorted(ordered, last, side="right")
