"""Sums a student's classes up into one row for a day, and picks the days on which past terms are seen.

A row rests only on the records from before its day, so a finished term's rows are built once and stored.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from scorer.records.calendar import ALWAYS, day_numbers
from scorer.records.feeds import in_progress, snapshot_days
from scorer.records.groups import Groups
from scorer.records.snapshot import Records
from scorer.store import feeds as stored
from scorer.store.connection import Connection
from scorer.targets.in_term import activity, coursework

NEVER_SEEN = "never seen"
ACTIVITY = [*activity.MEASURES, NEVER_SEEN]
COURSEWORK = list(coursework.MEASURES)
WIDTH = len(ACTIVITY) + len(COURSEWORK)
# A student is seen on up to this many days of a term. A large term needs fewer to fill this many rows.
MOST_SNAPSHOTS, TERM_ROWS = 6, 40_000
# This share of past students is shown without activity, and another without coursework. The model thus
# learns to score a student whose course is not tracked.
BLANKED = 0.08


def picks(records: Records, term: int, students: np.ndarray, dated: bool) -> np.ndarray:
    """The days on which a finished term's students are seen, spread over it: (students, snapshots)."""
    days = snapshot_days(records.terms)[term]
    count = _snapshot_count(records, term) if dated else 1
    offsets = _draws(records, term, students)[:, None] + np.arange(count)
    return days[(offsets * len(days) / count).astype(int)]


def _snapshot_count(records: Records, term: int) -> int:
    size = len(records.feeds.enrolled.get(term, ())) or records.enrolments_per_term[term]
    return int(np.clip(TERM_ROWS // max(size, 1), 1, MOST_SNAPSHOTS))


def _draws(records: Records, term: int, students: np.ndarray, purpose: int = 0) -> np.ndarray:
    """A number from 0 up to 1 for each student, which depends on their id and the term's start alone."""
    salt = np.uint64(2 * (day_numbers(records.terms["starts_on"])[term] - ALWAYS) + purpose)
    return (pd.util.hash_array(records.draws[students] + salt) >> np.uint64(24)) / 2.0**40


def seats_on(records: Records, days: Sequence[int]) -> Iterator[pd.DataFrame]:
    """For each of these rising days, the seats held in all terms in progress, with their measures."""
    terms = [
        [term for term in in_progress(records.terms, [day]) if term in records.feeds.terms] for day in days
    ]
    wanted = defaultdict(list)
    for day, of_day in zip(days, terms, strict=True):
        for term in of_day:
            wanted[term].append(day)
    tallies = {term: activity.measure_activity(records.feeds.read[term], its) for term, its in wanted.items()}
    for day, of_day in zip(days, terms, strict=True):
        frames = []
        for term in of_day:
            feed = records.feeds.read[term]
            columns = {name: feed.seats[name].array for name in ("student", "course")}
            columns |= next(tallies[term]) | coursework.measure_coursework(feed, day)
            held = feed.held(day)
            frames.append(pd.DataFrame({name: each[held] for name, each in columns.items()} | {"term": term}))
        yield pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"student": []})


def sum_up(seats: pd.DataFrame, students: np.ndarray) -> np.ndarray:
    """One row of ACTIVITY and COURSEWORK for each of these students."""
    if seats.empty:
        return np.full((len(students), WIDTH), np.nan, np.float32)
    owners = seats["student"].to_numpy()
    distinct, places = np.unique(students, return_inverse=True)
    own = np.isin(owners, distinct)
    by_student = Groups(np.searchsorted(distinct, owners[own]), len(distinct))
    hows = activity.MEASURES | coursework.MEASURES | {"last_active": "max", "tracked": "max"}
    found = {name: getattr(by_student, how)(seats[name].to_numpy()[own]) for name, how in hows.items()}
    found[NEVER_SEEN] = np.where(found["tracked"] > 0, found["last_active"] == ALWAYS, np.nan)
    rows = np.column_stack([found[name] for name in (*ACTIVITY, *COURSEWORK)]).astype(np.float32)
    rows[np.isin(distinct, without_account(seats)), : len(ACTIVITY)] = np.nan
    return rows[places]


def without_account(seats: pd.DataFrame) -> np.ndarray:
    """The students who hand work in and yet have no activity: the feed must be missing them."""
    students, last_active, handed_in = (
        seats[name].to_numpy() for name in ("student", "last_active", "handed_in")
    )
    return np.setdiff1d(students[handed_in > 0], students[last_active > ALWAYS])


def past_rows(records: Records, term: int, students: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The rows of a finished term's students on days that `picks` gave them."""
    feeds = records.feeds
    if term not in feeds.stamps:
        return np.full((len(students), WIDTH), np.nan, np.float32)
    everybody = feeds.enrolled[term]
    seen_on = picks(records, term, everybody, dated=True)
    places = np.searchsorted(everybody, students)
    rows = of_term(records, term)[places, (seen_on[places] == days[:, None]).argmax(axis=1)]
    draws = _draws(records, term, students, purpose=1)
    rows[draws < BLANKED, : len(ACTIVITY)] = np.nan
    rows[draws > 1 - BLANKED, len(ACTIVITY) :] = np.nan
    return rows


def of_term(records: Records, term: int) -> np.ndarray:
    """A finished term's rows, shaped (students, snapshots, measures)."""
    feeds = records.feeds
    if term not in feeds.stored and term not in feeds.built:
        students = feeds.enrolled[term]
        seen_on = picks(records, term, students, dated=True)
        rows, days = np.empty((*seen_on.shape, WIDTH), np.float32), np.unique(seen_on).tolist()
        for day, seats in zip(days, seats_on(records, days), strict=True):
            who, which = np.nonzero(seen_on == day)
            rows[who, which] = sum_up(seats, students[who])
        feeds.built[term] = rows
    return (feeds.stored | feeds.built)[term]


def store_snapshots(connection: Connection, records: Records) -> None:
    """Stores those that were built from these records, so that later nights need not read their terms."""
    for term, rows in records.feeds.built.items():
        stored.write_snapshots(
            connection, records.terms.at[term, "term_code"], records.feeds.stamps[term], rows
        )
