"""Whether the students whom staff tried to reach stayed more often than their risk foretold, against others.

It compares by attempt, and never by answer: students who pick up the phone would have stayed more often
anyway. It takes frames and needs no database.
"""

from dataclasses import dataclass, replace
from math import ceil, hypot
from typing import Any, Literal

import numpy as np
import pandas as pd

from scorer import disclosure
from scorer.statistics import Z_95

# An effect this many standard errors large is found in 80% of trials.
FINDABLE = 2.8
# The effects, as shares, that there must be students enough to find, and that it would be good to find.
LARGE_EFFECT, SMALL_EFFECT = 0.10, 0.05
# Where fewer of the listed than this would never be tried, those who were not are mostly early leavers.
LEAST_UNTRIED = 0.15
# Being on the list must make an attempt this much likelier for the list's cut to tell anything.
LEAST_JUMP = 0.1
# Where more of the tried than this answered every time, failed attempts are not being logged.
MOST_ANSWERED = 0.9
# The standard deviation of a count's rounding to fives.
ROUNDING_ERROR = 2**0.5

Verdict = Literal["no_contacts", "too_few", "no_clear_effect", "helped", "worse", "doubtful"]


@dataclass(frozen=True)
class Impact:
    """What outreach has achieved. To stay is not to have the at-risk outcome, and shares run from 0 to 1."""

    verdict: Verdict
    # How many listed students it would take to find an effect of 10 points, and one of 5.
    needed: int
    needed_for_small: int
    # The terms that were judged, in words.
    terms: str = ""
    # "tried": listed students whom staff tried to reach, against the other listed ones.
    # "listed": all who were listed, against those just under the list's cut.
    compared: Literal["tried", "listed"] = "tried"
    # The size of each side, the share that the risks foretold would stay, and the share that did.
    students: int | None = None
    foretold: float | None = None
    stayed: float | None = None
    others: int | None = None
    others_foretold: float | None = None
    others_stayed: float | None = None
    # How much an attempt raised the share who stayed, with its 95% interval.
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    # False where only successful contacts seem to be logged.
    attempts_logged: bool = True


def estimate_impact(listed: pd.DataFrame, highest: pd.DataFrame, rounded: bool = False) -> Impact:
    """Both frames have `student`, `term`, `risk`, `stayed` and `tried`, with a row for a student and term.

    `listed` adds `reached` (every time), and `days` from the listing to the first attempt, or else to the end
    of the student's stay on the list. `highest` has the highest risks of each term's first night, and adds
    `listed`. With `rounded`, the figures follow the disclosure rule.
    """
    nothing = Impact("too_few", *_needed(0.5, 4))
    if not listed["tried"].any():
        return replace(nothing, verdict="no_contacts")
    weights, untried = _weights(listed["days"].to_numpy(), listed["tried"].to_numpy())
    by_cut = _compare(highest.assign(weight=1.0), "listed", rounded)
    by_attempt = (
        _compare(listed.assign(weight=weights), "tried", rounded) if untried >= LEAST_UNTRIED else None
    )
    found = by_attempt or by_cut
    if found is None:
        return nothing
    if found is by_cut or listed.loc[listed["tried"], "reached"].mean() <= MOST_ANSWERED:
        return found
    # With hardly a failure on record, "tried" may mean "answered". The list's cut is blind to who answers.
    if found.verdict == "helped" and not (by_cut and _bears_out(by_cut, found.effect or 0)):
        found = by_cut or replace(found, verdict="doubtful")
    return replace(found, attempts_logged=False)


def _bears_out(by_cut: Impact, effect: float) -> bool:
    return (by_cut.effect or 0) >= effect / 2 and (by_cut.high or 0) >= effect


def _weights(days: np.ndarray, tried: np.ndarray) -> tuple[np.ndarray, float]:
    """Each student's weight, and the share who would never be tried however long they were listed.

    A student who leaves in the first week is seldom tried, which would make any outreach look good. So an
    untried student weighs the odds of having been tried within their days on the list (Kaplan-Meier).
    """
    _, day = np.unique(days, return_inverse=True)
    waiting = np.cumsum(np.bincount(day)[::-1])[::-1]
    untried = np.cumprod(1 - np.bincount(day, tried) / waiting)
    odds = (1 - untried) / np.maximum(untried, 1e-9)
    return np.where(tried, 1.0, odds[day] / odds[-1]), float(untried[-1])


def _compare(rows: pd.DataFrame, side: Literal["tried", "listed"], rounded: bool) -> Impact | None:
    """None where a side, or an outcome, has too few students."""
    rows = rows[rows["weight"] > 0]
    # A term with one side alone compares nothing.
    rows = rows[rows.groupby("term")[side].transform("nunique") == 2]
    sides = rows[rows[side]], rows[~rows[side]]
    rarer = min(rows["stayed"].sum(), (~rows["stayed"]).sum())
    if min(each["student"].nunique() for each in sides) < disclosure.SMALLEST_BASE or rarer < 10:
        return None
    gap, error = _jump(rows, side, rows["stayed"] - (1 - rows["risk"]))
    # Being listed does its good only through the attempts that it brings about.
    attempts, _ = _jump(rows, side, rows["tried"].astype(float))
    if attempts < LEAST_JUMP:
        return None

    figures: list[Any] = []
    for sign, each in zip((1, -1), sides, strict=True):
        size, (risk, stayed) = (
            len(each),
            np.average(each[["risk", "stayed"]].astype(float), 0, each["weight"]),
        )
        if rounded:
            shown = disclosure.share(stayed * size, size) or 0.0
            # Or the effect would give the exact share away.
            gap, error = gap + sign * (shown - stayed), hypot(error, ROUNDING_ERROR / size)
            size, stayed = disclosure.rounded(size), shown
        figures += [size, round(float(1 - risk), 2 if rounded else 12), float(stayed)]
    effect, error = gap / attempts, error / attempts
    ends = np.clip([effect, effect - Z_95 * error, effect + Z_95 * error], -1, 1)
    effect, low, high = (ends.round(2) if rounded else ends).tolist()
    verdict: Verdict = "too_few" if FINDABLE * error > LARGE_EFFECT else "no_clear_effect"
    if ends[1] > 0 or ends[2] < 0:
        verdict = "helped" if ends[1] > 0 else "worse"
    needed = _needed(error, len(rows) if side == "tried" else len(sides[0]))
    return replace(Impact(verdict, *needed, "", side, *figures), effect=effect, low=low, high=high)


def _jump(rows: pd.DataFrame, side: str, values: pd.Series) -> tuple[float, float]:
    """How much higher the values are on one side, at the same risk and in the same term, with its error.

    It is a weighted regression, whose error counts a student of several terms once.
    """
    terms = pd.get_dummies(rows["term"]).to_numpy(float)
    design = np.column_stack([rows[side], rows["risk"], terms]).astype(float)
    weighted = design * rows["weight"].to_numpy()[:, None]
    solver = np.linalg.pinv(weighted.T @ design) @ weighted.T
    fitted = solver @ values.to_numpy()
    misses = solver[0] * (values.to_numpy() - design @ fitted)
    variance = (np.bincount(pd.factorize(rows["student"])[0], misses) ** 2).sum()
    return float(fitted[0]), float(np.sqrt(variance * len(rows) / (len(rows) - design.shape[1])))


def _needed(error: float, students: int) -> tuple[int, int]:
    """The students that each effect needs, to the next hundred, where so many gave this standard error."""
    large, small = (
        100 * ceil(students * (FINDABLE * error / effect) ** 2 / 100)
        for effect in (LARGE_EFFECT, SMALL_EFFECT)
    )
    return large, small
