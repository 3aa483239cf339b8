"""Finds where an activity feed has failed, though rows still come.

Attendance may go on after the logins stop. Those who only log in would then seem to have gone. So a day does
not count if a main kind all but vanished on it, and took many students along. Each day is set beside the same
weekday of earlier weeks.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from scorer.records.feeds import Feed

# After this many days, students are scored without what has been silent.
LONGEST_SILENCE = 14
# A main kind usually has this share of a day's visitors, and at least so many.
MAIN_SHARE, FEWEST_VISITORS = 1 / 3, 20
# It has failed where it keeps less than the first share of its visitors, and the day less than the second.
KIND_KEEPS, DAY_KEEPS = 0.1, 0.75
WEEKS_COMPARED = 2


@dataclass(frozen=True)
class Outages:
    """What is not to be counted. A kind is a position in the feed's."""

    days: frozenset[int] = frozenset()
    kinds: frozenset[int] = frozenset()
    # For each kind that is failing now, the day on which it first did.
    since: dict[int, int] = field(default_factory=dict)


class Watch:
    """Tells one feed's outages up to any day."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._visitors: dict[tuple[frozenset[int], int], np.ndarray] = {}

    def before(self, day: int) -> Outages:
        """From the rows before this day alone."""
        whole = self._scan(day, frozenset())
        if not (
            gone := frozenset(kind for kind, since in whole.since.items() if day - since > LONGEST_SILENCE)
        ):
            return whole
        rest = self._scan(day, gone)
        return Outages(rest.days, gone, rest.since | whole.since)

    def _scan(self, until: int, without: frozenset[int]) -> Outages:
        sound: dict[int, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=WEEKS_COMPARED))
        failed, since = set(), np.full(len(self.feed.kinds), np.inf)
        missing = np.zeros(len(since))
        for day in range(self.feed.start, until):
            found, earlier = self._count(day, without), sound[day % 7]
            usual = np.min(earlier, axis=0) if len(earlier) == WEEKS_COMPARED else np.zeros_like(found)
            main = usual[:-1] >= max(MAIN_SHARE * usual[-1], FEWEST_VISITORS)
            failing = main & (found[:-1] < KIND_KEEPS * usual[:-1]) & (found[-1] < DAY_KEEPS * usual[-1])
            back = (since < day) & ~main & (found[:-1] >= DAY_KEEPS * missing)
            since = np.where(failing, since.clip(max=day), np.where(main | back, np.inf, since))
            missing = np.where(failing, usual[:-1], missing)
            if back.any():
                # The timetable has changed.
                sound.clear()
            if failing.any():
                failed.add(day)
            else:
                earlier.append(found)
        still = np.flatnonzero(since < np.inf).tolist()
        return Outages(frozenset(failed), without, {kind: int(since[kind]) for kind in still})

    def _count(self, day: int, without: frozenset[int]) -> np.ndarray:
        """How many seats had each kind on a day, and then how many had any."""
        if (without, day) not in self._visitors:
            seats, kinds, _ = self.feed.activity_on(day)
            if without:
                counted = ~np.isin(kinds, list(without))
                seats, kinds = seats[counted], kinds[counted]
            by_kind = np.bincount(kinds, minlength=len(self.feed.kinds))
            self._visitors[without, day] = np.append(by_kind, np.count_nonzero(np.bincount(seats)))
        return self._visitors[without, day]
