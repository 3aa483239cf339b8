"""Each student's missed work, late work and marks in each class, beside their classmates'."""

import numpy as np
import pandas as pd

from scorer.disclosure import SMALLEST_GROUP
from scorer.records.calendar import ALWAYS
from scorer.records.feeds import Feed

# Work that fewer of the class have handed in is optional, on paper or postponed, so nobody has missed it.
LEAST_HANDED_IN = 0.25
# How a student's classes are summed up.
HANDING_IN = {
    "missed": "sum",
    "share missed": "max",
    "share missed beyond the class": "mean",
    "latest missed": "max",
    "handed in beyond the class": "mean",
    "share late": "mean",
    "standing in timeliness": "mean",
}
MARKS = {
    "mean mark": "mean",
    "standing in marks": "mean",
    "standing in the latest mark": "mean",
    "lowest standing in a mark": "min",
    "standing in points": "mean",
    "points": "min",
}
MEASURES = HANDING_IN | MARKS


def last_news(feed: Feed, day: int) -> int:
    """The last day before this one on which anybody handed work in or got a mark."""
    days = feed.coursework[["submitted", "graded"]].to_numpy()
    return int(days[days < day].max(initial=ALWAYS))


def work_on(feed: Feed, day: int) -> pd.DataFrame:
    """The work of held seats that was due or handed in before this day, in order of seat and due date.

    It gains `handed_in`, `owed`, `missed`, `late` and the class's `uptake`. A mark not yet known is NaN.
    """
    work = feed.coursework
    marked = (work["graded"] < day) & work["mark"].notna()
    # A zero for nothing handed in is missed work. Any other mark shows that work was done, perhaps on paper.
    handed_in = (work["submitted"] < day) | (marked & (work["mark"] > 0))
    heard = last_news(feed, day)
    work = work.assign(mark=work["mark"].where(marked & handed_in), handed_in=handed_in)
    work = work[feed.held(day)[work["seat"]] & (handed_in | (work["due"] < day))]
    uptake = work.groupby("task")["handed_in"].transform("mean")
    # Work that fell due since the feed's last news may have been handed in unheard.
    joined = feed.seats["joined"].to_numpy()[work["seat"]]
    owed = (work["due"] <= heard) & (uptake >= LEAST_HANDED_IN) & (work["handed_in"] | (work["due"] > joined))
    late = owed & (work["submitted"] < day) & (work["submitted"] > work["due"])
    work = work.assign(uptake=uptake, owed=owed, missed=owed & ~work["handed_in"], late=late)
    return work.sort_values(["seat", "due"], kind="stable")


def measure_coursework(feed: Feed, day: int) -> pd.DataFrame:
    """A row for each seat, from what happened before this day. NaN where there is nothing to tell yet."""
    work, held = work_on(feed, day), feed.held(day)
    owed, marked = work["owed"], work["mark"].notna()
    by_task = work.groupby("task")["mark"]
    standing = (by_task.rank() - 0.5) / by_task.transform("count")
    # Work with no weight counts a little, so that a class with only such work still has points.
    weight = work["weight"].fillna(1).clip(lower=0) + 0.01
    counted = weight.where(marked | (work["missed"] & (by_task.transform("count") > 0)))
    dated = owed & (work["submitted"] < day)
    by_seat = pd.DataFrame(
        {
            "due": owed,
            "handed in": work["handed_in"],
            "missed": work["missed"].where(owed).astype(float),
            "beyond": (work["missed"] - (1 - work["uptake"])).where(owed),
            # Missing what nearly everybody handed in says most.
            "latest": (work["missed"] * work["uptake"]).where(owed),
            "late": work["late"].where(dated).astype(float),
            "early": (work["due"] - work["submitted"]).where(dated).clip(-14, 14),
            "mark": work["mark"],
            "standing": standing,
            "weight": counted,
            "earned": counted * work["mark"].fillna(0),
        }
    ).groupby(work["seat"])
    seats = feed.seats.index
    sums = by_seat[["due", "handed in", "missed", "weight", "earned"]].sum().reindex(seats, fill_value=0)
    means = by_seat[["missed", "beyond", "late", "early", "mark", "standing"]].mean().reindex(seats)
    lasts = by_seat[["latest", "standing"]].last().reindex(seats)
    handed_in, points = sums["handed in"].to_numpy(), sums["earned"] / sums["weight"].replace(0, np.nan)
    class_handed_in = feed.class_mean(handed_in, held)
    found = {
        "missed": sums["missed"].where(sums["due"] > 0),
        "share missed": means["missed"],
        "share missed beyond the class": means["beyond"],
        "latest missed": lasts["latest"],
        "handed in beyond the class": np.where(class_handed_in > 0, handed_in - class_handed_in, np.nan),
        "share late": means["late"],
        "standing in timeliness": feed.standing(means["early"].to_numpy(), held),
        "mean mark": means["mark"],
        "standing in marks": means["standing"],
        "standing in the latest mark": lasts["standing"],
        "lowest standing in a mark": by_seat["standing"].min().reindex(seats),
        "standing in points": feed.standing(points.to_numpy(), held),
        "points": points,
        "assignments due": sums["due"],
    }
    class_mark, class_late = (
        feed.class_mean(means[name].to_numpy(), means[name].notna().to_numpy()) for name in ("mark", "late")
    )
    class_marked = feed.by_class(means["mark"].notna().to_numpy())[feed.classes]
    return pd.DataFrame(found).assign(
        handed_in=handed_in, class_marked=class_marked, class_mark=class_mark, class_late=class_late
    )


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
    seats = seats.assign(mark=marks, usual=usual, gap=marks - usual)[marks < usual]
    seats = seats.sort_values("gap", kind="stable").drop_duplicates("student").set_index("student")
    mark, usual = (seats[name].astype(int).astype("str") + "%" for name in ("mark", "usual"))
    beside = ("; the class averages " + usual).where(
        seats["class_marked"] >= SMALLEST_GROUP, ", below the class"
    )
    return "marks in " + seats["course"].astype("str") + " average " + mark + beside
