"""The simulated college during the term: its courses, activity, coursework and registrations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scorer.demo.people import PROGRAMMES, Columns
from scorer.demo.study import WITHDRAWN

# The chance that a student fades out during a term: if they will not come back, and if they will.
FADING = {"leaver": 0.6, "stayer": 0.04}
# What is left of their activity, and of their chance of handing work in, once they have.
FADED_ACTIVITY, FADED_HANDING_IN = 0.1, 0.3
COURSES_PER_PROGRAMME = 7
DUE_DAYS = np.array([13, 27, 41, 55, 76, 97, 118])
MARKING_DAYS = 7
# The days of a term on which registration for the next opens and closes, and who waits for the break.
OPENS, CLOSES, IN_THE_BREAK = 35, 50, 0.15


def term_records(rng: np.random.Generator, term: Columns, length: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """One whole term's courses, activity and coursework. Their days count from the term's start.

    `term` has the results of its enrolments, and the day on which each ended early, or NaN.
    """
    count, units = len(term["student"]), term["units_attempted"]
    owner = np.repeat(np.arange(count), units)
    place = np.arange(len(owner)) - (np.cumsum(units) - units)[owner]
    number = (rng.integers(COURSES_PER_PROGRAMME, size=count)[owner] + place) % COURSES_PER_PROGRAMME
    names = np.array(
        [[f"{name[:3].upper()}{101 + n}" for n in range(COURSES_PER_PROGRAMME)] for name in PROGRAMMES]
    )
    seats = pd.DataFrame(
        {"student": term["student"][owner], "course": names[term["programme"][owner], number]}
    )
    withdrawn, ended = (term["outcome"] == WITHDRAWN)[owner], term["ended"][owner]
    passed = place < term["units_passed"][owner]
    grades = np.select([withdrawn, passed], ["W", "P"], "F")
    yield "courses", seats.assign(credits=1, grade=grades, dropped_on=ended)

    fades = rng.random(count) < np.where(term["stays"], FADING["stayer"], FADING["leaver"])
    last_day = np.nan_to_num(term["ended"], nan=length)
    fades_on = np.where(fades, rng.uniform(0.05, 0.8, count) * last_day, length)[owner][:, None]
    effort = (
        np.nan_to_num((term["attendance"] - 80) / 12)[owner] - 0.8 * ~passed + rng.normal(0, 0.4, len(owner))
    )

    days = np.arange(length - 14)
    chance = 1 / (1 + np.exp(1.1 - 0.5 * effort))[:, None] * np.where(days % 7 < 5, 1, 0.4)
    chance *= np.where(days < fades_on, 1, FADED_ACTIVITY) * (days < last_day[owner][:, None])
    rows, active_on = np.nonzero(rng.random(chance.shape) < chance)
    clicks = 1 + rng.poisson(6, len(rows))
    yield "activity", seats.take(rows).assign(occurred_on=active_on, kind="clicks", amount=clicks)

    due = DUE_DAYS + number[:, None] % 3
    chance = np.where(passed, 0.97, 0.8)[:, None] * np.where(due < fades_on, 1, FADED_HANDING_IN)
    handed_in = (rng.random(due.shape) < chance) & (due < last_day[owner][:, None])
    submitted = np.where(
        handed_in, due + np.round(rng.normal(-2 - effort[:, None] / 2, 1.5, due.shape)), np.nan
    )
    level = 25 + 16 * np.nan_to_num(term["grade_average"], nan=2)[owner] - 15 * ~passed
    scores = np.where(handed_in, rng.normal(level[:, None], 9, due.shape).clip(5, 100).round(), np.nan)
    yield (
        "coursework",
        seats.take(np.repeat(seats.index, len(DUE_DAYS))).assign(
            assignment=np.tile([f"Task {task + 1}" for task in range(len(DUE_DAYS))], len(seats)),
            due_on=due.ravel(),
            submitted_on=submitted.ravel(),
            graded_on=(np.maximum(submitted, due) + MARKING_DAYS).ravel(),
            score=scores.ravel(),
        ),
    )


def registration_days(rng: np.random.Generator, days_late: np.ndarray, until: np.ndarray) -> np.ndarray:
    """When students register, in days from the start of one required term. The next starts on `until`."""
    in_time = rng.integers(OPENS, CLOSES, len(days_late))
    in_the_break = rng.integers(until - 20, until, len(days_late))
    days = np.where(days_late > 0, CLOSES + days_late, in_time)
    return np.where(rng.random(len(days)) < IN_THE_BREAK, in_the_break, days).astype(int)
