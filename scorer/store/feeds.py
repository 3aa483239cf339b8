"""Reads each term's activity and coursework, and keeps what a run works out from them."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.store.bulk import copy_in, copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query

KEYS = ("student_id", "course", "kind")
COURSEWORK = {
    **dict.fromkeys(("student_id", "course", "assignment"), pa.string()),
    **dict.fromkeys(("due_on", "submitted_on", "graded_on"), pa.date32()),
    **dict.fromkeys(("mark", "weight"), pa.float64()),
}
# Postgres counts days from 2000, and NumPy from 1970.
POSTGRES_EPOCH = 10_957


@dataclass(frozen=True)
class Activity:
    """One term's daily totals. Each row of `keys` has the next `lengths` of the days and amounts."""

    # student_id, course, kind.
    keys: pa.Table
    lengths: np.ndarray
    # Counted from 1970, and rising within a row.
    days: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of(cls, rows: pa.Table) -> Self:
        """From a row for each `student_id`, `course`, `kind` and `occurred_on`, with its `amount`."""
        rows = rows.sort_by("occurred_on").group_by(list(KEYS), use_threads=False)
        rows = rows.aggregate([("occurred_on", "list"), ("amount", "list")])
        days, amounts = (pc.list_flatten(rows[f"{name}_list"]) for name in ("occurred_on", "amount"))
        lengths = pc.list_value_length(rows["amount_list"]).to_numpy()
        return cls(rows.select(KEYS), lengths, days.cast(pa.int32()).to_numpy(), amounts.to_numpy())


@dataclass(frozen=True)
class Snapshots:
    """A finished term's students, each as they stood on a few of its days."""

    # Shaped (students, snapshots, measures).
    rows: np.ndarray
    # The kinds of activity that the last measures are about.
    kinds: list[str]


def any_dated(connection: Connection) -> bool:
    """Whether there is any activity or coursework, or there are courses with dates or dated registrations."""
    return bool(connection.execute(query("feeds.any_dated")).fetchall()[0][0])


def read_term(connection: Connection, term_code: str) -> tuple[Activity, pa.Table]:
    """One term's activity, and its coursework that is not excused, with each score as a percentage."""
    # The arrays come in their binary form, in which each element follows its own length.
    rows = connection.execute(query("feeds.activity"), {"term": term_code}, binary=True).fetchall()
    *keys, days, amounts = zip(*rows, strict=True) if rows else [()] * 5
    activity = Activity(
        pa.table([pa.array(column, pa.string()) for column in keys], KEYS),
        np.fromiter(map(len, days), np.intp, len(rows)) // 8,
        np.frombuffer(b"".join(days), ">i4")[1::2].astype(np.int32) + POSTGRES_EPOCH,
        np.frombuffer(b"".join(amounts), ">f4")[1::2].astype(np.float32),
    )
    return activity, copy_out(connection, query("feeds.coursework"), COURSEWORK, [term_code])


def read_stamps(connection: Connection) -> dict[str, str]:
    """For each term with activity or coursework, a text that changes whenever any such row does."""
    return dict(connection.execute(query("feeds.stamps")).fetchall())


def read_snapshots(connection: Connection, stamps: Mapping[str, str]) -> dict[str, Snapshots]:
    """By term, the stored snapshots that were built from rows with these stamps."""
    rows = connection.execute(query("feeds.snapshots"), [list(stamps), list(stamps.values())], binary=True)
    packed = {term_code: np.load(io.BytesIO(measures)) for term_code, measures in rows}
    return {code: Snapshots(arrays["rows"], arrays["kinds"].tolist()) for code, arrays in packed.items()}


def write_snapshots(connection: Connection, term_code: str, stamp: str, snapshots: Snapshots) -> None:
    """Stores a finished term's snapshots, in place of any that it had."""
    np.savez(packed := io.BytesIO(), rows=snapshots.rows, kinds=snapshots.kinds)
    connection.execute(query("feeds.store_snapshots"), [term_code, stamp, packed.getvalue()])


def write_progress(connection: Connection, tables: Iterable[tuple[str, pa.Table]]) -> None:
    """Replaces the rows of `course_progress`, `missed_work` and `class_weeks`."""
    connection.execute(query("feeds.clear_progress"))
    for name, rows in tables:
        copy_in(connection, sql.Identifier("scorer", name), rows)
