"""An institution's records in memory, in one fixed order, and how they stood on an earlier date."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.target import TERM_START
from scorer.examples.calendar import order_terms


@dataclass(frozen=True)
class Records:
    """`student` and `term` are positions in `students` and `terms`.

    In the frames of values, numbers are float32, categories are categoricals and text is a string column.
    """

    # term_code, starts_on, results_on, required, season; in date order.
    terms: pd.DataFrame
    # student_id, outcome; in order of id.
    students: pd.DataFrame
    student_values: pd.DataFrame
    # student, term; in that order.
    enrolments: pd.DataFrame
    enrolment_values: pd.DataFrame
    # student, term, kind, known_on.
    outcomes: pd.DataFrame

    @classmethod
    def assemble(
        cls,
        terms: pa.Table,
        students: pa.Table,
        student_values: dict[str, pa.ChunkedArray],
        enrolments: pa.Table,
        enrolment_values: dict[str, pa.ChunkedArray],
        outcomes: pa.Table,
    ) -> Self:
        """From tables keyed by `student_id` and `term_code`, in any order of rows."""
        calendar = order_terms(terms.to_pandas())
        by_id = pc.sort_indices(students["student_id"])
        students = students.take(by_id)

        def positions(table: pa.Table) -> pd.DataFrame:
            student = pc.index_in(table["student_id"], students["student_id"].combine_chunks())
            term = pc.index_in(table["term_code"], pa.array(calendar["term_code"], pa.string()))
            return pd.DataFrame({"student": student.to_numpy(), "term": term.to_numpy()}, copy=False)

        enrolled = positions(enrolments)
        in_order = np.argsort(_keys(enrolled["student"], enrolled["term"], len(calendar)), kind="stable")
        ended = positions(outcomes).assign(kind=outcomes["kind"].to_pandas())
        dated = outcomes["known_on"].cast(pa.timestamp("s")).to_numpy()
        ended["known_on"] = np.where(np.isnat(dated), calendar["results_on"].to_numpy()[ended["term"]], dated)
        return cls(
            terms=calendar,
            students=students.to_pandas(),
            student_values=_frame(student_values, by_id.to_numpy()),
            enrolments=enrolled.take(in_order).reset_index(drop=True),
            enrolment_values=_frame(enrolment_values, in_order),
            outcomes=ended.sort_values(["student", "term", "kind"], ignore_index=True),
        )

    def cut(self, config: Config, as_of: date, tonight: bool = False) -> Self:
        """Only what was known on a date. Tonight, a withdrawal or exclusion counts once it is loaded."""
        day = pd.Timestamp(as_of)
        enrolments, values = self.enrolments, self.enrolment_values
        begun = (self.terms["starts_on"] <= day).to_numpy()[enrolments["term"]]
        if not begun.all():
            enrolments, values = (
                enrolments[begun].reset_index(drop=True),
                values[begun].reset_index(drop=True),
            )
        unposted = (self.terms["results_on"] > day).to_numpy()[enrolments["term"]]
        if unposted.any():
            values = values.copy(deep=False)
            for name in values:
                if not config.is_known(name, TERM_START):
                    values[name] = values[name].mask(unposted)
        known = self.outcomes["known_on"] <= day
        if tonight:
            known |= self.outcomes["kind"].isin(["withdrawn", "excluded"])
        outcomes = self.outcomes[known].reset_index(drop=True)
        return replace(self, enrolments=enrolments, enrolment_values=values, outcomes=outcomes)

    def keys(self, students: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """One number for a student and a term, rising as enrolments and outcomes are ordered."""
        return _keys(students, terms, len(self.terms))

    @cached_property
    def enrolment_keys(self) -> np.ndarray:
        return self.keys(self.enrolments["student"].to_numpy(), self.enrolments["term"].to_numpy())

    @cached_property
    def enrolments_per_term(self) -> np.ndarray:
        return np.bincount(self.enrolments["term"], minlength=len(self.terms))

    @cached_property
    def draws(self) -> np.ndarray:
        return id_hashes(self.students["student_id"])


def id_hashes(student_ids: pd.Series) -> np.ndarray:
    """A fixed, arbitrary order of students, which says nothing of their cohort or outcome."""
    return pd.util.hash_array(student_ids.to_numpy(object), hash_key="student-ordering", categorize=False)


def _keys(students: np.ndarray, terms: np.ndarray, term_count: int) -> np.ndarray:
    return np.asarray(students, dtype=np.int64) * term_count + np.asarray(terms)


def _frame(columns: dict[str, pa.ChunkedArray], order: np.ndarray) -> pd.DataFrame:
    ordered = {name: column.to_pandas().array.take(order) for name, column in columns.items()}
    return pd.DataFrame(ordered, index=pd.RangeIndex(len(order)), copy=False)
