"""Made-up outreach on students whose risks and outcomes are given, for the tests and benchmark of impact."""

import numpy as np
import pandas as pd

from scorer.monitoring.contacted import LISTS_DEEP
from scorer.monitoring.impact import estimate_impact

TERM_DAYS = 100


def made_up_students(random, listed):
    """The list is the top tenth. The model overstates every risk a little, and most the highest."""
    risk = random.beta(1.2, 4, 10 * listed)
    rows = {"student": np.arange(len(risk)), "term": random.integers(3, size=len(risk)), "risk": risk}
    return pd.DataFrame(rows).assign(stayed=random.random(len(risk)) > 0.9 * risk)


def trial(students, random, effect=0.0, tried=0.5, top_down=False, leavers=0.0, log_failures=True):
    """The impact that is found when `effect` is true. Those who stay answer twice as often.

    Staff mean to try the share `tried` of the listed, within 60 days, and with `top_down` the highest risks
    sooner than others. The share `leavers` of those who do not stay leave on some day of the term.
    """
    place = students.groupby("term")["risk"].rank(ascending=False, pct=True)
    rows = students.assign(listed=place <= 0.1, place=place)[place <= 0.1 * LISTS_DEEP]

    def chance(share):
        return random.random(len(rows)) < share

    meant = rows["listed"] & chance(2 * tried * (1 - 10 * rows["place"]) if top_down else tried)
    due = random.integers(60, size=len(rows))
    until = np.where(~rows["stayed"] & chance(leavers), random.integers(TERM_DAYS, size=len(rows)), TERM_DAYS)
    rows["reached"] = chance(np.where(rows["stayed"], 0.7, 0.35))
    rows["tried"] = meant & (due <= until) & (rows["reached"] | log_failures)
    rows["days"] = np.where(rows["tried"], due, until)
    rows["stayed"] |= rows["tried"] & chance(effect / (1 - rows.loc[rows["listed"], "stayed"].mean()))
    return estimate_impact(rows[rows["listed"]], rows)


# What staff do, in trials where outreach has no effect.
HABITS = {
    "half are tried": {},
    "the highest risks first": {"top_down": True},
    "many leave before their turn": {"leavers": 0.7},
    "all who stay long enough are tried": {"tried": 1.0, "leavers": 0.7},
    "only answers are logged": {"log_failures": False},
    "all are tried, and only answers logged": {"tried": 1.0, "log_failures": False},
}
