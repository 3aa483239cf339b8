"""Sums a student's classes up into one row for a day, and picks the days on which past terms are seen.

A row rests only on the records from before its day, so a finished term's rows are built once and stored.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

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
# A row has COURSEWORK, then ACTIVITY, and then a measure for each of the commonest kinds of activity.
WIDTH, MOST_KINDS = len(COURSEWORK) + len(ACTIVITY), 10
OF_COURSEWORK, OF_ACTIVITY = slice(len(COURSEWORK)), slice(len(COURSEWORK), None)
# A student is seen on up to this many days of a term. A large term needs fewer to fill this many rows.
MOST_SNAPSHOTS, TERM_ROWS = 6, 40_000
# This share of past students is shown without activity, and another without coursework. The model thus
# learns to score a student whose course is not tracked.
BLANKED = 0.08
ACCOUNT_EVIDENCE = ("student", "known", "handed_in", "unasked", "assignments due")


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


def seats_on(records: Records, days: Sequence[int], kinds: list[str]) -> Iterator[pd.DataFrame]:
    """For each of these rising days, the seats held in all terms in progress, with their measures."""
    terms = [
        [term for term in in_progress(records.terms, [day]) if term in records.feeds.terms] for day in days
    ]
    wanted = defaultdict(list)
    for day, of_day in zip(days, terms, strict=True):
        for term in of_day:
            wanted[term].append(day)
    tallies = {term: activity.tallies(records.feeds.read[term], its, kinds) for term, its in wanted.items()}
    for day, of_day in zip(days, terms, strict=True):
        frames = []
        for term in of_day:
            feed = records.feeds.read[term]
            columns = {name: feed.seats[name].array for name in ("student", "course")}
            held = feed.held(day)
            columns |= coursework.measure_coursework(feed, day) | {
                "known": feed.seats["known"].to_numpy() < day
            }
            unknown = without_account({name: columns[name][held] for name in ACCOUNT_EVIDENCE})
            columns |= next(tallies[term]).measures(day, np.isin(columns["student"], unknown))
            frames.append(pd.DataFrame({name: each[held] for name, each in columns.items()} | {"term": term}))
        yield pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"student": []})


def names_of(kinds: list[str]) -> list[str]:
    """The measures in a row that has these kinds."""
    return [*COURSEWORK, *ACTIVITY, *activity.measures_of(kinds)]


def sum_up(seats: pd.DataFrame, students: np.ndarray, kinds: list[str]) -> np.ndarray:
    """One row for each of these students."""
    if seats.empty:
        return np.full((len(students), WIDTH + len(kinds)), np.nan, np.float32)
    owners = seats["student"].to_numpy()
    distinct, places = np.unique(students, return_inverse=True)
    own = np.isin(owners, distinct)
    by_student = Groups(np.searchsorted(distinct, owners[own]), len(distinct))
    hows = activity.MEASURES | coursework.MEASURES | {"last_active": "max", "tracked": "max"}
    hows |= dict.fromkeys(activity.measures_of(kinds), "mean")
    found = {name: getattr(by_student, how)(seats[name].to_numpy()[own]) for name, how in hows.items()}
    found[NEVER_SEEN] = np.where(found["tracked"] > 0, found["last_active"] == ALWAYS, np.nan)
    rows = np.column_stack([found[name] for name in names_of(kinds)]).astype(np.float32)
    rows[np.isin(distinct, without_account(seats)), OF_ACTIVITY] = np.nan
    return rows[places]


def without_account(seats: pd.DataFrame | Mapping[str, ArrayLike]) -> np.ndarray:
    """The students whom the feed must be missing: they have no row, but hand work in or are set none."""
    students, known, handed_in, unasked, due = (np.asarray(seats[name]) for name in ACCOUNT_EVIDENCE)
    missing = np.union1d(students[handed_in > 0], np.setdiff1d(students[unasked], students[due > 0]))
    return np.setdiff1d(missing, students[known])


def past_rows(
    records: Records, term: int, students: np.ndarray, days: np.ndarray, kinds: list[str]
) -> np.ndarray:
    """The rows of a finished term's students on days that `picks` gave them."""
    feeds = records.feeds
    if term not in feeds.stamps:
        return np.full((len(students), WIDTH + len(kinds)), np.nan, np.float32)
    everybody, whole = feeds.enrolled[term], of_term(records, term)
    seen_on = picks(records, term, everybody, dated=True)
    places = np.searchsorted(everybody, students)
    rows = whole.rows[places, (seen_on[places] == days[:, None]).argmax(axis=1)]
    # Nobody leans towards a kind that the term did not have.
    own, none = dict(zip(whole.kinds, rows.T[WIDTH:], strict=True)), 0 * rows[:, WIDTH - 1]
    rows = np.column_stack([rows[:, :WIDTH], *(own.get(kind, none) for kind in kinds)])
    draws = _draws(records, term, students, purpose=1)
    rows[draws < BLANKED, OF_ACTIVITY] = np.nan
    rows[draws > 1 - BLANKED, OF_COURSEWORK] = np.nan
    return rows


def of_term(records: Records, term: int) -> stored.Snapshots:
    """A finished term's rows."""
    feeds = records.feeds
    if term not in feeds.stored and term not in feeds.built:
        students = feeds.enrolled[term]
        seen_on = picks(records, term, students, dated=True)
        days = np.unique(seen_on).tolist()
        kinds = _kinds_before(records, term, snapshot_days(records.terms)[term, -1])
        rows = np.empty((*seen_on.shape, WIDTH + len(kinds)), np.float32)
        for day, seats in zip(days, seats_on(records, days, kinds), strict=True):
            who, which = np.nonzero(seen_on == day)
            rows[who, which] = sum_up(seats, students[who], kinds)
        feeds.built[term] = stored.Snapshots(rows, kinds)
    return (feeds.stored | feeds.built)[term]


def _kinds_before(records: Records, term: int, day: int) -> list[str]:
    """A term's commonest kinds of activity before a day."""
    if not (feed := records.feeds.read.get(term)):
        return []
    counts = np.bincount(feed.activity["kind"][feed.activity["day"] < day], minlength=len(feed.kinds))
    return _commonest(Counter(dict(zip(feed.kinds, counts, strict=True))))


def common_kinds(terms: Sequence[stored.Snapshots]) -> list[str]:
    """The kinds of activity that tell most of these finished terms' students apart."""
    counts: Counter[str] = Counter()
    for term in terms:
        told = np.count_nonzero(np.nan_to_num(term.rows[..., WIDTH:]), axis=(0, 1))
        counts.update(dict(zip(term.kinds, told, strict=True)))
    return _commonest(counts)


def _commonest(counts: Counter[str]) -> list[str]:
    """In order of name, so that the same kinds always make the same features."""
    kinds = sorted(+counts, key=lambda kind: (-counts[kind], kind))[:MOST_KINDS]
    # One kind alone is no mix.
    return sorted(kinds) if len(kinds) > 1 else []


def store_snapshots(connection: Connection, records: Records) -> None:
    """Stores those that were built from these records, so that later nights need not read their terms."""
    for term, built in records.feeds.built.items():
        stored.write_snapshots(
            connection, records.terms.at[term, "term_code"], records.feeds.stamps[term], built
        )
