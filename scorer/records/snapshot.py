"""The records in memory, read from one snapshot of the database, and how they stood on an earlier date."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from importlib.metadata import version
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql
from psycopg.pq import TransactionStatus

from scorer.config import Config
from scorer.config.target import TERM_START
from scorer.errors import ScorerError
from scorer.records.calendar import ALWAYS, NEVER, day_numbers, order_terms
from scorer.records.feeds import SNAPSHOT_SHARES, Feeds, assemble_feed, in_progress, snapshot_days
from scorer.store import feeds as stored
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection

CATEGORY = pa.dictionary(pa.int32(), pa.string())
VALUE_TYPES = {"number": pa.float32(), "category": CATEGORY, "text": pa.string()}
ID = {"student_id": pa.string()}
TERM = {"term_code": pa.string()}
COURSES = {
    **ID,
    **TERM,
    "course": CATEGORY,
    "credits": pa.float32(),
    "result": CATEGORY,
    "added_on": pa.date32(),
    "dropped_on": pa.date32(),
}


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
    # student, term, course, credits, result, added, dropped; in that order. Its days are day numbers, and a
    # course is held on day D where added < D <= dropped.
    courses: pd.DataFrame
    # student, term, day: the enrolments whose day of registration is known, in order. Their terms need not
    # have begun.
    registrations: pd.DataFrame
    feeds: Feeds = field(default_factory=Feeds)

    @classmethod
    def assemble(
        cls,
        terms: pa.Table,
        students: pa.Table,
        student_values: dict[str, pa.ChunkedArray],
        enrolments: pa.Table,
        enrolment_values: dict[str, pa.ChunkedArray],
        outcomes: pa.Table,
        courses: pa.Table | None = None,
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
        courses = pa.schema(COURSES).empty_table() if courses is None else courses
        registered = enrolled[:0].assign(day=NEVER)
        if "registered_on" in enrolments.column_names:
            dated = in_order[enrolments["registered_on"].is_valid().to_numpy()[in_order]]
            registered = enrolled.take(dated).assign(day=day_numbers(enrolments["registered_on"].take(dated)))
        return cls(
            terms=calendar,
            students=students.to_pandas(),
            student_values=_frame(student_values, by_id.to_numpy()),
            enrolments=enrolled.take(in_order).reset_index(drop=True),
            enrolment_values=_frame(enrolment_values, in_order),
            outcomes=ended.sort_values(["student", "term", "kind"], ignore_index=True),
            courses=_courses(positions(courses), courses, calendar),
            registrations=registered.reset_index(drop=True),
        )

    def with_feeds(
        self,
        stamps: Mapping[str, str],
        read_term: Callable[[str], tuple[stored.Activity, pa.Table]],
        read_snapshots: Callable[[dict[str, str]], dict[str, stored.Snapshots]] | None = None,
        night: date | None = None,
    ) -> Self:
        """With the activity and coursework of the terms that `stamps` has, by their codes.

        Given a night, only the terms that it needs are read: those in progress, and those on which a finished
        term's snapshots rest that `read_snapshots` does not find.
        """
        codes, starts = self.terms["term_code"], day_numbers(self.terms["starts_on"])
        fed = frozenset(np.flatnonzero(codes.isin(stamps)).tolist())
        reach = [set(in_progress(self.terms, days).tolist()) for days in snapshot_days(self.terms)]
        reach_of = {term: terms for term, terms in enumerate(reach) if terms & fed}
        enrolled = self.enrolments.assign(joined=self.joined)
        reached = fed.union(*reach_of.values())
        rosters = {term: enrolled.loc[enrolled["term"] == term, ["student", "joined"]] for term in reached}
        courses = {term: self.courses[self.courses["term"] == term] for term in reached}
        own = {
            term: (self._stamp(term, rosters[term], courses[term]), stamps.get(codes[term]))
            for term in reached
        }
        whole = {term: _digest([own[other] for other in sorted(terms)]) for term, terms in reach_of.items()}

        kept, needed = {}, set(fed)
        if read_snapshots and night:
            found = read_snapshots({codes[term]: stamp for term, stamp in whole.items()})
            kept = {term: found[codes[term]] for term in whole if codes[term] in found}
            ended = self.terms["results_on"] <= pd.Timestamp(night)
            lacking = (terms for term, terms in reach_of.items() if ended[term] and term not in kept)
            needed &= set(in_progress(self.terms, [day_numbers(night)]).tolist()).union(*lacking)
        ids = pa.array(self.students["student_id"], pa.string())
        read = {
            term: assemble_feed(ids, starts[term], rosters[term], courses[term], *read_term(codes[term]))
            for term in needed
        }
        students = {term: rosters[term]["student"].to_numpy() for term in whole}
        return replace(self, feeds=Feeds(fed, read, whole, kept, {}, students))

    def _stamp(self, term: int, enrolled: pd.DataFrame, courses: pd.DataFrame) -> str:
        """A digest of a term's dates and seats. Another release may measure them differently."""
        frames = (enrolled, courses[["student", "course", "added", "dropped"]])
        by_id = (frame.assign(student=self.draws[frame["student"]]) for frame in frames)
        totals = [int(pd.util.hash_pandas_object(frame, index=False).to_numpy().sum()) for frame in by_id]
        dates = self.terms.loc[term, ["starts_on", "results_on"]].tolist()
        return _digest([version("student-risk-scorer"), SNAPSHOT_SHARES.tolist(), dates, totals])

    def cut(self, config: Config, as_of: date, tonight: bool = False) -> Self:
        """Only what was known on a date. Tonight, an outcome may count before its `known_on`.

        A withdrawal or exclusion counts once it is loaded, and so does any undated outcome of a term
        that has begun. The feeds stay whole, since nothing reads them without naming a day.
        """
        day, number = pd.Timestamp(as_of), int(day_numbers(as_of))
        enrolments, values = self.enrolments, self.enrolment_values
        ahead = (self.terms["starts_on"] > day).to_numpy()[enrolments["term"]]
        registrations = self.registrations
        if tonight and len(registrations) and ahead.any():
            # One with no date has been made by now, as it is loaded.
            undated = enrolments[ahead].assign(day=number - 1)
            registrations = pd.concat([registrations, undated]).drop_duplicates(["student", "term"])
            registrations = registrations.sort_values(["student", "term"])
        begun = ~ahead & (self.joined < number)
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
        courses = self.courses[begun[self.course_enrolments] & (self.courses["added"] < number)]
        posted = (self.terms["results_on"] <= day).to_numpy()[courses["term"]]
        courses = courses.assign(
            result=courses["result"].where(posted | (courses["result"] == "audit")),
            dropped=courses["dropped"].where(courses["dropped"] < number, NEVER),
        )
        return replace(
            self,
            enrolments=enrolments,
            enrolment_values=values,
            outcomes=outcomes,
            courses=courses.reset_index(drop=True),
            registrations=registrations[registrations["day"] < number].reset_index(drop=True),
        )

    def keys(self, students: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """One number for a student and a term, rising as enrolments and outcomes are ordered."""
        return _keys(students, terms, len(self.terms))

    @cached_property
    def enrolment_keys(self) -> np.ndarray:
        return self.keys(self.enrolments["student"].to_numpy(), self.enrolments["term"].to_numpy())

    @cached_property
    def course_enrolments(self) -> np.ndarray:
        """The position of each course's enrolment."""
        return np.searchsorted(self.enrolment_keys, self.keys(self.courses["student"], self.courses["term"]))

    @cached_property
    def joined(self) -> np.ndarray:
        """For each enrolment that was made after its term began, the day's number. ALWAYS for the others.

        That is the day of its registration, or else of its first course.
        """
        joined = np.full(len(self.enrolments), ALWAYS, np.int32)
        if len(self.courses):
            rows, firsts = np.unique(self.course_enrolments, return_index=True)
            joined[rows] = np.minimum.reduceat(self.courses["added"].to_numpy(), firsts)
        starts = day_numbers(self.terms["starts_on"])
        dated = self.registrations
        keys, days = self.keys(dated["student"], dated["term"]), dated["day"].to_numpy()
        rows = np.searchsorted(self.enrolment_keys, keys)
        enrolled = np.append(self.enrolment_keys, -1)[rows] == keys if len(keys) else np.zeros(0, bool)
        joined[rows[enrolled]] = np.where(days > starts[dated["term"]], days, ALWAYS)[enrolled]
        return joined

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


def _digest(parts: list[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _courses(keys: pd.DataFrame, rows: pa.Table, calendar: pd.DataFrame) -> pd.DataFrame:
    names = rows["course"].to_pandas().astype("category")
    added, starts = day_numbers(rows["added_on"], ALWAYS), day_numbers(calendar["starts_on"])[keys["term"]]
    courses = keys.assign(
        course=names.cat.reorder_categories(sorted(names.cat.categories)),
        credits=rows["credits"].to_numpy(),
        result=rows["result"].to_pandas().astype("category"),
        # What is added on a term's first day belongs to its start.
        added=np.where(added == starts, added - 1, added),
        dropped=day_numbers(rows["dropped_on"]),
    )
    order = np.lexsort((courses["course"].cat.codes, _keys(keys["student"], keys["term"], len(calendar))))
    return courses.take(order).reset_index(drop=True)


def _frame(columns: dict[str, pa.ChunkedArray], order: np.ndarray) -> pd.DataFrame:
    ordered = {name: column.to_pandas().array.take(order) for name, column in columns.items()}
    return pd.DataFrame(ordered, index=pd.RangeIndex(len(order)), copy=False)


def read_records(connection: Connection, config: Config, night: date | None = None) -> Records:
    """Records that are read for one night serve no other day.

    A connection that is in a transaction must hold the lock of loads, which keeps the records still.
    """
    alone = connection.info.transaction_status == TransactionStatus.IDLE
    with connection.transaction(force_rollback=True):
        if alone:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL datestyle = ISO")
        # Unpacking the attributes is most of the work, and the planner would not share it among workers.
        connection.execute("SET LOCAL parallel_tuple_cost = 0; SET LOCAL jit = off")
        dates = {"starts_on": pa.date32(), "results_on": pa.date32()}
        terms, _ = _read(connection, config, "terms", TERM | dates | {"required": pa.bool_()})
        students = _read(connection, config, "students", ID | {"outcome": CATEGORY})
        enrolments = _read(connection, config, "enrolments", ID | TERM | {"registered_on": pa.date32()})
        outcomes, _ = _read(
            connection, config, "outcomes", ID | TERM | {"kind": pa.string(), "known_on": pa.date32()}
        )
        dated = config.target.has_calendar and stored.any_dated(connection)
        courses = (
            _read(connection, config, "courses", COURSES)[0] if dated or config.asks_about_courses else None
        )
        records = Records.assemble(terms, *students, *enrolments, outcomes, courses)
        if not (dated and (stamps := stored.read_stamps(connection))):
            return records
        read_term = partial(stored.read_term, connection)
        read_snapshots = partial(stored.read_snapshots, connection)
        return records.with_feeds(stamps, read_term, read_snapshots, night)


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
