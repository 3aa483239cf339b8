"""What the targets with a calendar share: their checkpoints, and who is current at each."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import IN_TERM, TERM_END, TERM_START, CalendarSettings
from scorer.errors import ScorerError
from scorer.records.calendar import day_numbers
from scorer.targets.dated import Dated
from scorer.targets.departures import Departures
from scorer.targets.examples import Examples
from scorer.targets.in_term import snapshots
from scorer.targets.in_term.courses import Timetables
from scorer.targets.target import Checkpoint, Target

BETWEEN_TERMS = "Enrolled only in an optional term; scored from the next required term"
DROPPED_EVERYTHING = "Has dropped every course of this term"
# Where one day must stand for a term, `in_term` is judged at the end of this week.
JUDGED_WEEK = 4


class CalendarTarget(Target):
    """Its examples are enrolments, each seen on a day. Its records are already cut at `as_of`."""

    @cached_property
    def term(self) -> int:
        """The position of the latest required term that has begun."""
        terms = self.records.terms
        if terms.empty:
            raise ScorerError("No calendar is loaded. Load it with `scorer load terms FILE`.")
        begun = np.flatnonzero(terms["required"] & (terms["starts_on"] <= pd.Timestamp(self.as_of)))
        if not len(begun):
            raise ScorerError(f"No required term in the calendar had begun by {self.as_of}.")
        return int(begun[-1])

    @property
    def checkpoint_names(self) -> tuple[str, ...]:
        if self.dated and (self.dated.terms & self.dated.labelled).any():
            return TERM_START, IN_TERM, TERM_END
        return TERM_START, TERM_END

    @property
    def checkpoint(self) -> Checkpoint:
        """The one that holds on `as_of`."""
        if self.records.terms.at[self.term, "results_on"] <= pd.Timestamp(self.as_of):
            return Checkpoint(TERM_END, self.as_of)
        dated = (
            self.dated and self.dated.terms[self._current_terms].any() and IN_TERM in self.checkpoint_names
        )
        return Checkpoint(IN_TERM if dated else TERM_START, self.as_of)

    @cached_property
    def dated(self) -> Dated | None:
        records, settings = self.records, self.config.target
        assert isinstance(settings, CalendarSettings)
        if not (len(records.courses) or len(records.registrations) or records.feeds.terms):
            return None
        rows = np.flatnonzero(self._scored_terms[self._terms])
        labels = self._labels(rows, self.days_of(TERM_START)[self._terms[rows]])
        labelled = np.bincount(self._terms[rows[labels >= 0]], minlength=len(records.terms)) > 0
        return Dated(records, self.as_of, labelled, settings.history_branch, "courses" in self.labels_rest_on)

    @cached_property
    def not_scored(self) -> dict[str, pd.Series]:
        since = self._students[self._terms > self.term]
        reasons = {
            BETWEEN_TERMS: np.setdiff1d(since, self._students[self._terms == self.term]),
            DROPPED_EVERYTHING: self._students[self._enrolled_now[self._dropped_now]],
        }
        return self._staying(reasons)

    @cached_property
    def departures(self) -> Departures:
        """Who has left, and when."""
        return Departures(self.records, self.config.further_study)

    def days_of(self, checkpoint: str) -> np.ndarray:
        return self.records.terms["results_on" if checkpoint == TERM_END else "starts_on"].to_numpy()

    def past_checkpoints(self, name: str, terms: int, week: int) -> list[Checkpoint]:
        if name not in self.checkpoint_names:
            return []
        labelled = np.unique(np.asarray(self.examples(name).labelled().terms))
        days, until = self.days_of(name)[labelled], self._scored_until(name)[labelled]
        if name == IN_TERM and self.dated:
            days = np.minimum(days + np.timedelta64(7 * week, "D"), days + (until - days) / 2)
            days, until = days[self.dated.terms[labelled]], until[self.dated.terms[labelled]]
        # Where results come out after the next term has begun, no night scores at term_end.
        return [Checkpoint(name, day) for day in days[days < until][-terms:].astype("datetime64[D]").tolist()]

    def relabelled(self, examples: Examples) -> Examples:
        keys = self.records.keys(examples.students, examples.history.terms)
        rows = np.searchsorted(self.records.enrolment_keys, keys)
        return replace(examples, labels=self._labels(rows, np.asarray(examples.days)))

    def example_of(self, student_id: str, checkpoint: str, term_code: str | None) -> Examples:
        student = np.flatnonzero(self.records.students["student_id"] == student_id)
        term = np.flatnonzero(self.records.terms["term_code"] == term_code)
        rows = np.flatnonzero(np.isin(self._students, student) & np.isin(self._terms, term))
        return self._seen_now(rows, checkpoint)

    def _find_current(self) -> dict[str, Examples]:
        if not (self._terms == self.term).any():
            raise ScorerError(self._why_no_enrolments())
        rows = self._enrolled_now[~self._dropped_now]
        rows = rows[self._asked_about(rows, np.full(len(rows), self._today))]
        if not len(rows):
            raise ScorerError(
                f"There is nobody to score: all the students of term {self.term_code} have left."
            )
        return {self.checkpoint.name: self._seen_now(rows, self.checkpoint.name)}

    def _find_examples(self, checkpoint: str) -> Examples:
        reached = self.days_of(TERM_END if checkpoint == IN_TERM else checkpoint) <= self._today
        rows = np.flatnonzero((self._scored_terms & reached)[self._terms])
        rows, days = self._snapshots(rows) if checkpoint == IN_TERM else (rows, self._days(rows, checkpoint))
        current = ~self.departures.gone(self._students[rows], days) & self._asked_about(rows, days)
        if checkpoint == IN_TERM:
            current &= self.records.joined[rows] < day_numbers(days)
        if checkpoint != TERM_END and len(self.records.courses):
            current &= ~self._timetables(rows, days).dropped_everything
        return self._examples_of(rows[current], days[current], checkpoint)

    def _snapshots(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These enrolments of finished terms, each repeated for every day on which it is seen."""
        assert self.dated
        seen = [(rows[:0], np.empty(0, np.int32))]
        for term in np.unique(self._terms[rows]).tolist():
            own = rows[self._terms[rows] == term]
            days = snapshots.picks(self.records, term, self._students[own], self.dated.terms[term])
            seen.append((np.repeat(own, days.shape[1]), days.ravel()))
        rows, days = map(np.concatenate, zip(*seen, strict=True))
        order = np.argsort(rows, kind="stable")
        return rows[order], days[order].astype("datetime64[D]").astype("datetime64[s]")

    def _days(self, rows: np.ndarray, checkpoint: str) -> np.ndarray:
        """Where students go on registering after the results, `term_end` is seen all over the break."""
        days = self.days_of(checkpoint)[self._terms[rows]]
        if checkpoint != TERM_END or not self._registering:
            return days
        until = np.minimum(self._scored_until(TERM_END), self._today)[self._terms[rows]]
        spread = self.records.draws[self._students[rows]] % np.uint64(1_000) / 1_000
        return days + (np.maximum(until - days, 0) * spread).astype("timedelta64[D]")

    def _seen_now(self, rows: np.ndarray, checkpoint: str) -> Examples:
        moving = checkpoint == IN_TERM or (checkpoint == TERM_END and self._registering)
        days = np.full(len(rows), self._today) if moving else self.days_of(checkpoint)[self._terms[rows]]
        return self._examples_of(rows, days, checkpoint)

    def _examples_of(self, rows: np.ndarray, days: np.ndarray, checkpoint: str) -> Examples:
        found = self._students[rows], self._labels(rows, days), rows, days, self._periods(rows)
        return Examples(self.records, self.config, checkpoint, *found, self.dated)

    def _periods(self, rows: np.ndarray) -> np.ndarray:
        """How recent each of these enrolments is, as an example."""
        return np.cumsum(self.records.terms["required"].to_numpy())[self._terms[rows]]

    def _asked_about(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Whether the target's question is open for each of these enrolments on its day."""
        return np.ones(len(rows), bool)

    def _scored_until(self, checkpoint: str) -> np.ndarray:
        """For each term, the first day on which this checkpoint no longer holds."""
        starts = self.days_of(TERM_START)
        required = np.append(starts[self.records.terms["required"]], np.datetime64("9999-01-01", "s"))
        following = required[np.searchsorted(required, starts, side="right")]
        return following if checkpoint == TERM_END else np.minimum(following, self.days_of(TERM_END))

    def _staying(self, reasons: dict[str, np.ndarray]) -> dict[str, pd.Series]:
        """The ids of those of these students who have not left."""
        ids, gone = self.records.students["student_id"], self.departures.gone_now
        return {
            reason: ids.take(students[~gone(students, self._today)]) for reason, students in reasons.items()
        }

    def _timetables(self, rows: np.ndarray, days: np.ndarray) -> Timetables:
        return Timetables(self.records, self._students[rows], day_numbers(days))

    @property
    def _current_terms(self) -> np.ndarray:
        """The terms whose students are scored now."""
        return np.array([self.term])

    @property
    def _scored_terms(self) -> np.ndarray:
        """Whether each term's students are scored."""
        return self.records.terms["required"].to_numpy()

    @property
    def _registering(self) -> bool:
        return bool(self.dated and self.dated.has_registrations)

    @cached_property
    def _enrolled_now(self) -> np.ndarray:
        """The enrolments that are being scored, of the students who have not left."""
        rows = np.flatnonzero(self._terms == self.term)
        return rows[~self.departures.gone_now(self._students[rows], self._today)]

    @cached_property
    def _dropped_now(self) -> np.ndarray:
        """Whether each of those has dropped all their courses."""
        rows = self._enrolled_now
        return self._timetables(rows, np.full(len(rows), self._today)).dropped_everything

    @abstractmethod
    def _labels(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The label of each of these enrolments, as seen on its day."""

    def _outcome_within(self, kind: str, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Whether an outcome of this kind is known between each pair of keys, ends included."""
        outcomes = self.records.outcomes
        known = outcomes[(outcomes["kind"] == kind) & (outcomes["known_on"] <= pd.Timestamp(self.as_of))]
        return any_within(
            self.records.keys(known["student"].to_numpy(), known["term"].to_numpy()), first, last
        )

    @property
    def _today(self) -> np.datetime64:
        return np.datetime64(self.as_of, "s")

    @cached_property
    def _students(self) -> np.ndarray:
        return self.records.enrolments["student"].to_numpy()

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.records.enrolments["term"].to_numpy()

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


def any_within(ordered: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """For each range, whether one of the ordered values lies in it, ends included."""
    return np.searchsorted(ordered, first, side="left") < np.searchsorted(ordered, last, side="right")


def first_that_holds(verdicts: list[tuple[np.ndarray, int]], otherwise: int) -> np.ndarray:
    """For each example, the label of the first verdict whose condition it meets."""
    conditions, labels = zip(*verdicts, strict=True)
    return np.select(conditions, labels, otherwise).astype(np.int8)
