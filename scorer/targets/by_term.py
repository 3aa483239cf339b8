"""What the targets with a calendar share: their checkpoints, and who is current at each."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import TERM_END, TERM_START
from scorer.errors import ScorerError
from scorer.targets.departures import Departures
from scorer.targets.examples import Examples
from scorer.targets.target import Checkpoint, Target


class CalendarTarget(Target):
    """Its examples are enrolments. Its records are already cut at `as_of`."""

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
    def checkpoint(self) -> Checkpoint:
        """The one that holds on `as_of`, with the day on which it began."""
        ended = self.records.terms.at[self.term, "results_on"] <= pd.Timestamp(self.as_of)
        name = TERM_END if ended else TERM_START
        return Checkpoint(name, pd.Timestamp(self.days_of(name)[self.term]).date())

    @cached_property
    def between_terms(self) -> pd.Series:
        since = self._students[self._terms > self.term]
        since = since[~self.departures.gone_now(since, self._today)]
        absent = np.setdiff1d(since, self._students[self._terms == self.term])
        return self.records.students["student_id"].take(absent)

    @cached_property
    def departures(self) -> Departures:
        """Who has left, and when."""
        return Departures(self.records, self.config.further_study)

    def days_of(self, checkpoint: str) -> np.ndarray:
        return self.records.terms["results_on" if checkpoint == TERM_END else "starts_on"].to_numpy()

    def past_checkpoints(self, name: str, terms: int) -> list[Checkpoint]:
        labelled = np.unique(np.asarray(self.examples(name).labelled().terms))
        days = self.days_of(name)[labelled]
        # Where results come out after the next term has begun, no night scores at term_end.
        required = np.flatnonzero(self.records.terms["required"])
        following = self.days_of(TERM_START)[required[np.searchsorted(required, labelled) + 1]]
        return [
            Checkpoint(name, day) for day in days[days < following][-terms:].astype("datetime64[D]").tolist()
        ]

    def _find_current(self) -> dict[str, Examples]:
        rows = np.flatnonzero(self._terms == self.term)
        if not len(rows):
            raise ScorerError(self._why_no_enrolments())
        rows = rows[~self.departures.gone_now(self._students[rows], self._today)]
        if not len(rows):
            raise ScorerError(
                f"There is nobody to score: all the students of term {self.term_code} have left."
            )
        checkpoint = self.checkpoint
        days = np.full(len(rows), np.datetime64(checkpoint.day, "s"))
        return {checkpoint.name: self._examples_of(rows, days, checkpoint.name)}

    def _find_examples(self, checkpoint: str) -> Examples:
        dates = self.days_of(checkpoint)
        reached = self.records.terms["required"].to_numpy() & (dates <= self._today)
        rows = np.flatnonzero(reached[self._terms])
        rows = rows[~self.departures.gone(self._students[rows], dates[self._terms[rows]])]
        return self._examples_of(rows, dates[self._terms[rows]], checkpoint)

    def _examples_of(self, rows: np.ndarray, days: np.ndarray, checkpoint: str) -> Examples:
        labels = self._labels(rows, days)
        return Examples(self.records, self.config, checkpoint, self._students[rows], labels, rows, days)

    @abstractmethod
    def _labels(self, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The label of each of these enrolments, as seen on its day."""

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
