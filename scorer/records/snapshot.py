"""The records in memory, read from one snapshot of the database, and how they stood on an earlier date."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.config import Config
from scorer.config.target import TERM_START
from scorer.errors import ScorerError
from scorer.records.calendar import order_terms
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection

CATEGORY = pa.dictionary(pa.int32(), pa.string())
VALUE_TYPES = {"number": pa.float32(), "category": CATEGORY, "text": pa.string()}
ID = {"student_id": pa.string()}
TERM = {"term_code": pa.string()}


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
    # student, term, kind, known_on, dated. An outcome that is not `dated` is known with its term's results.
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
        ended["dated"] = ~np.isnat(dated)
        return cls(
            terms=calendar,
            students=students.to_pandas(),
            student_values=_frame(student_values, by_id.to_numpy()),
            enrolments=enrolled.take(in_order).reset_index(drop=True),
            enrolment_values=_frame(enrolment_values, in_order),
            outcomes=ended.sort_values(["student", "term", "kind"], ignore_index=True),
        )

    def cut(self, config: Config, as_of: date, tonight: bool = False) -> Self:
        """Only what was known on a date. Tonight, an outcome may count before its `known_on`.

        A withdrawal or exclusion counts once it is loaded, and so does any undated outcome of a term
        that has begun.
        """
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
            known |= (
                ~self.outcomes["dated"] & (self.terms["starts_on"] <= day).to_numpy()[self.outcomes["term"]]
            )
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


def read_records(connection: Connection, config: Config) -> Records:
    """The connection must not be in a transaction."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL datestyle = ISO")
        # Unpacking the attributes is most of the work, and the planner would not share it among workers.
        connection.execute("SET LOCAL parallel_tuple_cost = 0; SET LOCAL jit = off")
        dates = {"starts_on": pa.date32(), "results_on": pa.date32()}
        terms, _ = _read(connection, config, "terms", TERM | dates | {"required": pa.bool_()})
        students = _read(connection, config, "students", ID | {"outcome": CATEGORY})
        enrolments = _read(connection, config, "enrolments", ID | TERM)
        outcomes, _ = _read(
            connection, config, "outcomes", ID | TERM | {"kind": pa.string(), "known_on": pa.date32()}
        )
    return Records.assemble(terms, *students, *enrolments, outcomes)


def _read(
    connection: Connection, config: Config, table: str, keys: dict[str, pa.DataType]
) -> tuple[pa.Table, dict[str, pa.ChunkedArray]]:
    """A table's own columns, and the config's columns from its `attributes`."""
    columns = config.columns_of(table)
    fields = [*map(sql.Identifier, keys), *(sql.SQL("unpacked ->> {}").format(name) for name in columns)]
    query = sql.SQL("SELECT {} FROM {}").format(sql.SQL(", ").join(fields), sql.Identifier("scorer", table))
    if columns:
        # Postgres compresses a wide row, and would otherwise decompress it again for each column.
        query += sql.SQL(", jsonb_concat(attributes, '{}') AS unpacked")
    # Numbered, since an institution's column may share a name with one of ours.
    types = {str(number): VALUE_TYPES[column.kind] for number, column in enumerate(columns.values())}
    try:
        rows = copy_out(connection, query, keys | types)
    except pa.ArrowInvalid as error:
        # Arrow's message quotes the value, which must stay out of the log.
        at_fault = [
            name for place, name in enumerate(columns, len(keys)) if f"column #{place}:" in str(error)
        ]
        if not at_fault:
            raise
        raise ScorerError(
            f"The config makes {at_fault[0]!r} a number, but it was loaded as text. "
            f"Change its kind back, or load the {table} again."
        ) from None
    return rows.select(list(keys)), {name: rows[number] for name, number in zip(columns, types, strict=True)}
