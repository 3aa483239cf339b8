"""Writes down how each student is doing in each course of the terms in progress, for their page."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.disclosure import SMALLEST_GROUP
from scorer.records.calendar import ALWAYS
from scorer.records.feeds import Feed
from scorer.store import feeds as stored
from scorer.store.connection import Connection
from scorer.targets import Target
from scorer.targets.dated import Dated
from scorer.targets.in_term import snapshots
from scorer.targets.in_term.courses import Timetables
from scorer.targets.in_term.coursework import work_on


def record_progress(connection: Connection, target: Target) -> None:
    """Also stores the snapshots of any finished term that tonight's run had to build."""
    snapshots.store_snapshots(connection, target.records)
    stored.write_progress(connection, _tables(target.dated) if target.dated else ())


def _tables(dated: Dated) -> Iterator[tuple[str, pa.Table]]:
    records, today = dated.records, dated.today

    def table(rows: pd.DataFrame, **columns: np.ndarray | pd.Series | pa.Array) -> pa.Table:
        keys = {
            "term_code": records.terms["term_code"].take(rows["term"]),
            "course": rows["course"].astype("str"),
        }
        if "student" in rows:
            keys["student_id"] = records.students["student_id"].take(rows["student"])
        return pa.table(
            {name: pa.array(values, from_pandas=True) for name, values in (keys | columns).items()}
        )

    seats = dated.seats_on(today)
    if len(seats):
        tracked = seats["tracked"] & ~seats["student"].isin(snapshots.without_account(seats))
        yield (
            "course_progress",
            table(
                seats,
                tracked=tracked,
                last_active_on=_dates(seats["last_active"]),
                missed=seats["missed"].fillna(0).astype(int),
                mean_score=seats["mean mark"],
                class_mean_score=seats["class_mark"].where(seats["class_marked"] >= SMALLEST_GROUP),
            ),
        )
    everybody = np.arange(len(records.students))
    rows = Timetables(records, everybody, np.full(len(everybody), today)).rows
    unfed = rows[rows["held"] & ~rows["term"].isin(records.feeds.terms)]
    yield (
        "course_progress",
        table(unfed, tracked=np.zeros(len(unfed), bool), missed=np.zeros(len(unfed), int)),
    )
    for term in dated.terms_in_progress:
        feed = records.feeds.read[term]
        work = work_on(feed, today)
        missed = feed.coursework.take(work.rows[work.missed])
        owners = feed.seats.take(missed["seat"]).assign(term=term)
        yield "missed_work", table(owners, assignment=missed["assignment"], due_on=_dates(missed["due"]))
        weeks = _class_weeks(feed, today).assign(term=term)
        yield (
            "class_weeks",
            table(weeks, week_starts_on=_dates(weeks["day"]), active_days=weeks["active_days"]),
        )


def _class_weeks(feed: Feed, today: int) -> pd.DataFrame:
    """For each class and each week of the term so far, on how many days its students were active."""
    held, names = feed.held(today), feed.seats["course"].cat.categories
    seats, days = (feed.activity[name].to_numpy() for name in ("seat", "day"))
    sizes, weeks = feed.by_class(held), []
    for first in range(feed.start, today, 7):
        rows = slice(*np.searchsorted(days, np.array([first, min(first + 7, today)], days.dtype)))
        active = np.zeros((len(held), 7), bool)
        active[seats[rows], days[rows] - first] = True
        mean = feed.by_class(active.sum(axis=1) * held) / sizes.clip(1)
        # The mean of a small class would tell an adviser about the other students in it.
        mean = np.where(sizes >= SMALLEST_GROUP, mean.round(1), np.nan)
        weeks.append(pd.DataFrame({"course": names, "day": first, "active_days": mean})[sizes > 0])
    return pd.concat(weeks) if weeks else pd.DataFrame({"course": [], "day": [], "active_days": []})


def _dates(days: pd.Series) -> pa.Array:
    numbers = days.to_numpy(np.int32)
    return pa.array(numbers, mask=numbers == ALWAYS).cast(pa.date32())
