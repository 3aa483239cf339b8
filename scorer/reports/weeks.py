"""Follows a past term week by week: how good the list was, and how early it named those who withdrew."""

from dataclasses import dataclass
from itertools import count

import pandas as pd

from scorer import disclosure
from scorer.config.target import IN_TERM
from scorer.reports.figures import Figures, is_small, model_figures, past_capacity, share_of, tabulate
from scorer.reports.splits import Split
from scorer.statistics import Estimate
from scorer.targets import Target, open_target
from training.families import steps_wanted
from training.model import Model

WEEKS_AHEAD = (0, 1, 2, 4, 8)


@dataclass(frozen=True)
class Week:
    """The lists at the end of one week of term."""

    week: int
    students: int
    figures: Figures


@dataclass(frozen=True)
class Forewarning:
    """How early the list named the students who withdrew during a term."""

    withdrew: int
    # By a number of weeks: the share of them who had been listed at least so long before they withdrew.
    listed_ahead: dict[int, Estimate | None]
    # The share of all students who were listed in some week, to read those against.
    ever_listed: Estimate | None


def follow_term(today: Target, split: Split, model: Model) -> pd.DataFrame:
    """A row for each student and week of the split's term, from the split's day on, with that week's list.

    The model is the one of the split's day. As at night, a listed student stays until clearly below the cut.
    """
    records, config, term = today.records, today.config, split.term
    start, weeks, listed = records.terms.at[term, "starts_on"], [], pd.Series([], dtype="str")
    for week in count((pd.Timestamp(split.as_of) - start).days // 7):
        day = max(split.as_of, (start + pd.Timedelta(weeks=week)).date())
        if day > today.as_of:
            break
        then = open_target(records, config, day)
        if then.term != term or IN_TERM not in then.current:
            break
        seen = today.relabelled(then.current[IN_TERM])
        seen = seen.take(seen.history.terms == term)
        risks = model.predict(seen.inputs(steps_wanted(model.recipe.family), split.kept_out).frame)
        [rows] = tabulate(seen, model.classes, {"": risks}, past_capacity(config), stays=listed).values()
        weeks.append(rows.assign(term=term, week=week))
        listed = rows["student_id"][rows["listed"]]
    return pd.concat(weeks, ignore_index=True)


def by_week(rows: pd.DataFrame) -> list[Week]:
    """From what `follow_term` gives, or several of those joined."""
    return [
        Week(week, disclosure.rounded(len(own)), model_figures(own))
        for week, own in rows.groupby("week")
        if not is_small(own)
    ]


def forewarning(rows: pd.DataFrame) -> Forewarning | None:
    """None where too few withdrew. To withdraw is to stop being scored, and to have the at-risk outcome."""
    rows = rows.assign(
        listed_in=rows["week"].where(rows["listed"]), final=rows.groupby("term")["week"].transform("max")
    )
    students = rows.groupby(["term", "student"], as_index=False).agg(
        last=("week", "max"), final=("final", "max"), first=("listed_in", "min"), at_risk=("at_risk", "last")
    )
    students["listed"] = students["first"].notna()
    withdrew = students[students["at_risk"] & (students["last"] < students["final"])]
    if is_small(withdrew):
        return None
    ahead = withdrew["last"] - withdrew["first"]
    shares = {weeks: share_of(withdrew.assign(warned=ahead >= weeks), "warned") for weeks in WEEKS_AHEAD}
    return Forewarning(disclosure.rounded(len(withdrew)), shares, share_of(students, "listed"))
