"""Each student's missed work, late work and marks in each class, beside their classmates'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scorer.disclosure import SMALLEST_GROUP
from scorer.records.calendar import ALWAYS, NEVER
from scorer.records.feeds import Feed
from scorer.records.groups import Groups, standing_within

# Work that fewer of the class have handed in is optional, on paper or postponed, so nobody has missed it.
LEAST_HANDED_IN = 0.25
# A class is at work on an assignment once this share has handed it in, due or not.
LEAST_BEGUN = 0.05
# Where this share of the work that was handed in has next to no mark, the marks are ticks or placeholders.
MOST_ZEROS, NEXT_TO_NONE = 0.25, 5
# A mark above this percentage is a slip, unless most of the class are above 100.
HIGHEST_MARK = 150
# How a student's classes are summed up.
HANDING_IN = {
    "missed": "sum",
    "share missed": "max",
    "share missed beyond the class": "mean",
    "latest missed": "max",
    "handed in beyond the class": "mean",
    "share late": "mean",
    "standing in timeliness": "mean",
    "standing in the latest hand-in": "mean",
}
# Marks count only against the class's, since an assignment may be marked on any scale, or as pass or fail.
MARKS = {
    "marks above the class": "mean",
    "standing in marks": "mean",
    "standing in the latest mark": "mean",
    "lowest standing in a mark": "min",
    "standing in points": "mean",
    "points above the class": "min",
}
MEASURES = HANDING_IN | MARKS


def last_news(feed: Feed, day: int) -> np.ndarray:
    """For each class, the last day before this one on which its feed is known to have worked.

    That is its own last hand-in or mark, unless half of the classes have had a later one.
    """
    classes, news = feed.classes[feed.coursework["seat"]], np.full(feed.class_count, ALWAYS)
    for name in ("submitted", "graded"):
        days = feed.coursework[name].to_numpy()
        np.maximum.at(news, classes[days < day], days[days < day])
    heard = news[news > ALWAYS]
    return news.clip(np.quantile(heard, 0.5, method="higher")) if len(heard) else news


@dataclass(frozen=True)
class Work:
    """The work of held seats that was due or handed in before a day, in order of seat and `when`."""

    # Positions in the feed's coursework.
    rows: np.ndarray
    # Its due date. For an assignment with none, the day on which it mostly came in.
    when: np.ndarray
    handed_in: np.ndarray
    # NaN where it is not yet known.
    mark: np.ndarray
    # The share of the class who have handed it in.
    uptake: np.ndarray
    # Whether the student should have handed it in by now.
    owed: np.ndarray

    @property
    def missed(self) -> np.ndarray:
        """Whether each was owed and is not handed in."""
        return self.owed & ~self.handed_in


def work_on(feed: Feed, day: int) -> Work:
    """What was known of the feed's coursework before this day."""
    seat, task, due, submitted, graded, mark = (
        feed.coursework[name].to_numpy() for name in ("seat", "task", "due", "submitted", "graded", "mark")
    )
    # A zero for nothing handed in is missed work. Any other mark shows that work was done, perhaps on paper.
    handed_in = (submitted < day) | ((graded < day) & (mark > 0))
    rows = np.flatnonzero(feed.held(day)[seat] & (handed_in | (due < day)))
    came = Groups(task[rows], task.max(initial=0) + 1).mean(np.minimum(submitted, graded)[rows].clip(max=day))
    when = np.where(due == NEVER, came[task], due)
    rows = rows[np.lexsort((when[rows], seat[rows]))]
    seat, task, due, handed_in = seat[rows], task[rows], due[rows], handed_in[rows]
    uptake = np.bincount(task, handed_in)[task] / np.bincount(task)[task]
    # Work that fell due since the feed's last news may have been handed in unheard.
    owed = (due <= last_news(feed, day)[feed.classes[seat]]) & (uptake >= LEAST_HANDED_IN)
    owed &= handed_in | (due > feed.seats["added"].to_numpy()[seat])
    marked, mark = handed_in & (graded[rows] < day) & ~np.isnan(mark[rows]), mark[rows]
    zeros = np.bincount(task, marked & (mark <= NEXT_TO_NONE))
    marked &= ((zeros < SMALLEST_GROUP) | (zeros < MOST_ZEROS * np.bincount(task, marked)))[task]
    wild = marked & (mark > HIGHEST_MARK)
    marked &= ~wild | (np.bincount(task, marked & (mark > 100)) > np.bincount(task, marked) / 2)[task]
    return Work(rows, when[rows], handed_in, np.where(marked, mark, np.nan), uptake, owed)


def measure_coursework(feed: Feed, day: int) -> dict[str, np.ndarray]:
    """A value for each seat, from what happened before this day. NaN where there is nothing to tell yet."""
    work, held = work_on(feed, day), feed.held(day)
    seat, task, due, submitted, weight = (
        feed.coursework[name].to_numpy()[work.rows] for name in ("seat", "task", "due", "submitted", "weight")
    )
    seats, owed, missed, marked = Groups(seat, len(held)), work.owed, work.missed, ~np.isnan(work.mark)
    standing, dated = standing_within(task, work.mark), owed & (submitted < day)
    # Work with no weight counts a little, so that a class with only such work still has points.
    counted = marked | (missed & (np.bincount(task, marked)[task] > 0))
    weight = np.where(counted, np.nan_to_num(weight, nan=1).clip(0) + 0.01, np.nan)
    points = seats.sum(weight * np.nan_to_num(work.mark)) / seats.sum(weight)
    hand_ins, assignments_due = seats.sum(work.handed_in), seats.sum(owed)
    handed_in = np.nan_to_num(hand_ins)
    # Where work that is not handed in has rows, a seat with none is excused, or is not in the platform.
    unasked = np.isnan(hand_ins) & (feed.by_class(assignments_due > 0) > 0)[feed.classes]
    unasked &= missed.any()
    class_handed_in = feed.class_mean(handed_in, held & ~unasked)

    def among(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.where(rows, values, np.nan)

    mark, late = seats.mean(work.mark), seats.mean(among(dated, submitted > due))
    early = seats.mean(among(dated, (due - submitted).clip(-14, 14)))
    return {
        "missed": seats.sum(among(owed, missed)),
        "share missed": seats.mean(among(owed, missed)),
        "share missed beyond the class": seats.mean(among(owed, missed - (1 - work.uptake))),
        # Missing what nearly everybody handed in says most.
        "latest missed": seats.last(among(owed, missed * work.uptake)),
        "handed in beyond the class": among((class_handed_in > 0) & ~unasked, handed_in - class_handed_in),
        "share late": late,
        "standing in timeliness": feed.standing(early, held),
        "standing in the latest hand-in": feed.standing(_latest_hand_in(feed, work, day), held),
        "marks above the class": seats.mean(
            work.mark - Groups(task, task.max(initial=0) + 1).mean(work.mark)[task]
        ),
        "standing in marks": seats.mean(standing),
        "standing in the latest mark": seats.last(standing),
        "lowest standing in a mark": seats.min(standing),
        "standing in points": feed.standing(points, held),
        "points above the class": points - feed.class_mean(points, ~np.isnan(points)),
        # The rest is for reasons and pages.
        "mean mark": mark,
        "assignments due": assignments_due,
        "handed_in": handed_in,
        "unasked": unasked,
        "class_marked": feed.by_class(~np.isnan(mark))[feed.classes],
        "class_mark": feed.class_mean(mark, ~np.isnan(mark)),
        "class_late": feed.class_mean(late, ~np.isnan(late)),
    }


def _latest_hand_in(feed: Feed, work: Work, day: int) -> np.ndarray:
    """When each seat handed in the last assignment that its class has begun on, or `day` if it has not."""
    seat, task, submitted = (
        feed.coursework[name].to_numpy()[work.rows] for name in ("seat", "task", "submitted")
    )
    dated, classes = submitted < day, feed.classes
    begun = np.bincount(task, dated)[task] >= LEAST_BEGUN * feed.by_class(feed.held(day))[classes[seat]]
    rows = np.flatnonzero(begun & dated)
    rows = rows[np.lexsort((task[rows], work.when[rows]))]
    latest = Groups(classes[seat[rows]], feed.class_count).last(task[rows].astype(float))[classes]
    own = task == latest[seat]
    # Once it is due, all who had to do it have a row.
    has_rows = np.bincount(classes[seat], own & work.missed, feed.class_count) > 0
    when = np.where(np.isnan(latest) | has_rows[classes], np.nan, day)
    when[seat[own]] = np.select([dated, work.handed_in], [submitted, np.nan], day)[own]
    return when


def word_handing_in(seats: pd.DataFrame) -> pd.Series:
    """By student, their missed work, or else their late work, in the class where it is worst."""
    seats = seats.sort_values(["missed", "share late"], ascending=False, kind="stable")
    due, missed = (seats[name].fillna(0).astype(int) for name in ("assignments due", "missed"))
    # Where most of the class was late, the due date has probably moved.
    late = (
        (seats["share late"].where(seats["class_late"] < 0.5).fillna(0) * (due - missed)).round().astype(int)
    )
    where = " in " + seats["course"].astype("str")
    of_due = " of " + due.astype("str") + " assignments"
    told = ("has not handed in " + missed.astype("str") + of_due).where(
        due > 1, "has not handed in the assignment"
    )
    slow = ("was late with " + late.astype("str") + of_due).where(due > 1, "was late with the assignment")
    told = (told.where(missed > 0, slow.where(late > 0)) + " due so far" + where).set_axis(seats["student"])
    return told.dropna().groupby(level=0).first()


def word_marks(seats: pd.DataFrame) -> pd.Series:
    """By student, their marks in the class where these are furthest below the class's."""
    marks, usual = seats["mean mark"].round(), seats["class_mark"].round()
    seats = seats.assign(mark=marks, usual=usual, gap=marks - usual)[(marks < usual) & (usual <= 100)]
    seats = seats.sort_values("gap", kind="stable").drop_duplicates("student").set_index("student")
    mark, usual = (seats[name].astype(int).astype("str") + "%" for name in ("mark", "usual"))
    beside = ("; the class averages " + usual).where(
        seats["class_marked"] >= SMALLEST_GROUP, ", below the class"
    )
    return "marks in " + seats["course"].astype("str") + " average " + mark + beside
