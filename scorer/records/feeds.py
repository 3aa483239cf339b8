"""Each term's activity and coursework in memory, tied to the seats of its classes.

A class is one course in one term, and a seat is one student's place in it. Days are counted from 1970.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from scorer.records.calendar import ALWAYS, NEVER, day_numbers
from scorer.records.groups import standing_within
from scorer.store.feeds import Activity, Snapshots

# The days on which a finished term is seen for training, as shares of its length. They are closer together
# early on, when the picture changes fastest.
SNAPSHOT_SHARES = 0.95 * np.linspace(0, 1, 16) ** 2
# Activity from longer than this before a term's start says nothing of the term.
LEAD_DAYS = 90


@dataclass(frozen=True)
class Feed:
    """One term's dated rows. `seat` is a position in `seats`."""

    # The term's first day.
    start: int
    # student, course, joined, left, added, known; in order of student and course. A seat is held on day D
    # where joined < D <= left, and owes the work that is due after `added`. It is `known` from its first
    # row of activity, even one of 0. The course is empty for activity that belongs to no one course.
    seats: pd.DataFrame
    # seat, kind, day, amount; in order of day. Every amount is above 0, and `kind` is a position in `kinds`.
    activity: pd.DataFrame
    kinds: pd.Index
    # seat, task, assignment, due, submitted, graded, mark, weight. A task is one class's assignment, and a
    # mark is a percentage. Excused work is left out.
    coursework: pd.DataFrame

    @cached_property
    def classes(self) -> np.ndarray:
        """The number of each seat's class."""
        return self.seats["course"].array.codes.astype(np.intp)

    def activity_on(self, day: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The seats, kinds and amounts of one day's rows."""
        seats, kinds, days, amounts = self._activity
        rows = slice(*np.searchsorted(days, np.array([day, day + 1], days.dtype)))
        return seats[rows], kinds[rows], amounts[rows]

    @cached_property
    def _activity(self) -> list[np.ndarray]:
        return [self.activity[name].to_numpy() for name in ("seat", "kind", "day", "amount")]

    def held(self, day: int) -> np.ndarray:
        """Whether each seat is held on this day."""
        joined, left = self._stays
        return (joined < day) & (day <= left)

    @cached_property
    def _stays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.seats["joined"].to_numpy(), self.seats["left"].to_numpy()

    @cached_property
    def class_count(self) -> int:
        """The number of classes."""
        return len(self.seats["course"].array.categories)

    def by_class(self, values: np.ndarray) -> np.ndarray:
        """Each class's total of a value that its seats have."""
        return np.bincount(self.classes, values, self.class_count)

    def class_mean(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each seat, the mean over its class's seats that are `among` these, or 0 where none is."""
        return (self.by_class(np.where(among, values, 0)) / self.by_class(among).clip(1))[self.classes]

    def standing(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each seat `among` these, the share of its classmates with less. A tie counts as half."""
        return standing_within(self.classes, np.where(among, values, np.nan))


@dataclass(frozen=True)
class Feeds:
    """The feeds of all terms, by position. They hold later rows too, and whoever reads them names a day."""

    # The terms that have a feed. That of a finished term is not read where its snapshots are stored.
    terms: frozenset[int] = frozenset()
    read: dict[int, Feed] = field(default_factory=dict)
    # For each term that a feed reaches, a digest of all the rows that its snapshots rest on.
    stamps: dict[int, str] = field(default_factory=dict)
    # Finished terms' snapshots: those that were stored, and those that have been built since.
    stored: dict[int, Snapshots] = field(default_factory=dict)
    built: dict[int, Snapshots] = field(default_factory=dict)
    # The students of each term, whenever they registered.
    enrolled: dict[int, np.ndarray] = field(default_factory=dict)


def snapshot_days(terms: pd.DataFrame) -> np.ndarray:
    """The days on which each term is seen for training, shaped (terms, snapshots)."""
    starts, ends = day_numbers(terms["starts_on"]), day_numbers(terms["results_on"])
    return starts[:, None] + np.ceil(np.outer(ends - starts - 1, SNAPSHOT_SHARES)).astype(np.int32)


def in_progress(terms: pd.DataFrame, days: ArrayLike) -> np.ndarray:
    """The positions of the terms that have begun, and await their results, on any of these days."""
    starts, ends = day_numbers(terms["starts_on"]), day_numbers(terms["results_on"])
    column = np.asarray(days)[:, None]
    return np.flatnonzero(((starts <= column) & (column < ends)).any(axis=0))


def assemble_feed(
    student_ids: pa.Array,
    start: int,
    enrolled: pd.DataFrame,
    courses: pd.DataFrame,
    activity: Activity,
    coursework: pa.Table,
) -> Feed:
    """From one term's rows, in any order. `enrolled` has `student` and `joined`."""
    order = pc.sort_indices(
        activity.keys, [(name, "ascending") for name in ("student_id", "course", "kind")]
    ).to_numpy()
    rows = _with_students(activity.keys, student_ids)
    rows["first"] = activity.days[np.cumsum(activity.lengths) - activity.lengths]
    coursework = coursework.sort_by([(name, "ascending") for name in ("student_id", "course", "assignment")])
    work = _with_students(coursework.select(["student_id", "course", "assignment"]), student_ids)
    for name, column in (("due", "due_on"), ("submitted", "submitted_on"), ("graded", "graded_on")):
        work[name] = day_numbers(coursework[column], NEVER)
    work["first"] = work[["due", "submitted", "graded"]].min(axis=1)
    work["mark"], work["weight"] = (coursework[name].to_numpy() for name in ("mark", "weight"))

    seats = pd.concat(_seats(enrolled, courses, rows, work), ignore_index=True)
    seats = seats.sort_values(["student", "course"], ignore_index=True)
    for name in ("joined", "added"):
        seats[name] = seats[name].where(seats[name] >= start, ALWAYS)
    places = pd.MultiIndex.from_frame(seats[["student", "course"]])
    rows["seat"], work["seat"] = (
        places.get_indexer(pd.MultiIndex.from_frame(frame[["student", "course"]])) for frame in (rows, work)
    )
    seats["known"] = rows.groupby("seat")["first"].min().reindex(seats.index, fill_value=NEVER)
    # A mark with no date shows that work was done, and not when. It is neither missed nor known on any day.
    undated = (work["mark"] > 0) & (work["submitted"] == NEVER) & (work["graded"] == NEVER)
    work = work[(work["seat"] >= 0) & ~undated].reset_index(drop=True)
    work["task"] = work.groupby(["course", "assignment"]).ngroup()
    kept = ["seat", "task", "assignment", "due", "submitted", "graded", "mark", "weight"]
    rows["kind"], kinds = pd.factorize(rows["kind"], sort=True)
    earliest = np.maximum(seats["joined"].to_numpy(), start - LEAD_DAYS)
    events = _events(activity, rows, order, earliest, seats["left"].to_numpy())
    return Feed(int(start), seats.astype({"course": "category"}), events, kinds, work[kept])


def _with_students(table: pa.Table, student_ids: pa.Array) -> pd.DataFrame:
    students = pc.index_in(table["student_id"], student_ids).to_numpy()
    return table.drop_columns("student_id").to_pandas().assign(student=students)


def _seats(
    enrolled: pd.DataFrame, courses: pd.DataFrame, activity: pd.DataFrame, work: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """A term with no course rows has a seat from a student's first row in the course."""
    seen = pd.concat([frame[["student", "course", "first"]] for frame in (activity, work)])
    if (seen["course"] == "").any():
        yield enrolled.assign(course="", left=NEVER, added=enrolled["joined"])
    if len(courses):
        seats = courses[["student", "course", "added", "dropped"]].astype({"course": "str"})
        yield seats.rename(columns={"dropped": "left"}).assign(joined=seats["added"])
        return
    seen = seen[seen["course"] != ""].groupby(["student", "course"], as_index=False)["first"].min()
    seen = seen.merge(enrolled.rename(columns={"joined": "added"}), on="student")
    yield seen.assign(joined=seen[["added", "first"]].max(axis=1), left=NEVER).drop(columns="first")


def _events(
    activity: Activity, rows: pd.DataFrame, order: np.ndarray, earliest: np.ndarray, latest: np.ndarray
) -> pd.DataFrame:
    """One row for each day of each stored row, between its seat's two days.

    Their order is fixed, so that sums round alike.
    """
    lengths = activity.lengths[order]
    offsets = (np.cumsum(activity.lengths) - activity.lengths)[order] - (np.cumsum(lengths) - lengths)
    events = np.repeat(offsets, lengths) + np.arange(lengths.sum())
    seats = np.repeat(rows["seat"].to_numpy(np.int32)[order], lengths)
    kinds = np.repeat(rows["kind"].to_numpy(np.int32)[order], lengths)
    days, amounts = activity.days[events], activity.amounts[events]
    held = (days >= np.append(earliest, NEVER)[seats]) & (days <= np.append(latest, ALWAYS)[seats])
    kept = np.flatnonzero((amounts > 0) & held)
    # Numbers of 16 bits sort in linear time.
    since_first = (days[kept] - days[kept].min(initial=NEVER)).clip(max=2**16 - 1).astype(np.uint16)
    kept = kept[np.argsort(since_first, kind="stable")]
    columns = {"seat": seats, "kind": kinds, "day": days, "amount": amounts}
    return pd.DataFrame({name: values[kept] for name, values in columns.items()}, copy=False)
