"""The pattern of a student's activity beside their class's: how steady it is, and of which kinds."""

import numpy as np

from scorer.disclosure import SMALLEST_GROUP
from scorer.records.calendar import ALWAYS
from scorer.records.feeds import Feed

WEEKS = 4
# This share of the class's usual amount is added to each side of a ratio, so that small amounts hardly count.
CUSHION = 0.1
# A kind counts in a class once this share of it has done it.
LEAST_USED = 0.1


class Weeks:
    """Each seat's last few weeks, day by day.

    Students keep weekly routines, so these are calendar weeks, less those in which the class was silent.
    """

    def __init__(self, feed: Feed) -> None:
        self.feed, self.joined = feed, feed.seats["joined"].to_numpy()
        self.ring = np.zeros((7 * WEEKS, len(feed.seats)))
        # The days that each class has counted, and how many it had when each seat joined.
        self.counted, self.before_joining = np.zeros(feed.class_count, int), np.full(len(feed.seats), ALWAYS)

    def add(self, day: int, amounts: np.ndarray, gaps: np.ndarray) -> None:
        """`gaps` has the days since each class was last heard from, or 0 if it is silent on this one."""
        classes, steps = self.feed.classes, np.where(gaps > 0, (gaps - 1) % 7 + 1, 0)
        self.counted += steps
        counted = self.counted[classes]
        for back in range(steps.max(initial=0)):
            seats = np.flatnonzero(steps[classes] > back)
            self.ring[(counted[seats] - back) % len(self.ring), seats] = 0 if back else amounts[seats]
        self.before_joining[self.joined >= day] = counted[self.joined >= day]

    def against_class(self, held: np.ndarray) -> np.ndarray:
        """By week, from the latest: the logarithm of each seat's amount over its class's mean.

        An earlier week is NaN unless the seat was held throughout.
        """
        days = self.counted[self.feed.classes] - np.arange(len(self.ring))[:, None]
        weeks = np.take_along_axis(self.ring, days % len(self.ring), axis=0).reshape(WEEKS, 7, -1).sum(axis=1)
        usual = np.array([self.feed.class_mean(week, held) for week in weeks])
        cushion = CUSHION * usual.max(axis=0).clip(1e-9)
        ratios = np.log((weeks + cushion) / (usual + cushion))
        ratios[1:][(days[6::7] <= self.before_joining)[1:]] = np.nan
        return ratios


class Mix:
    """Each seat's amounts by kind, from which a model learns what attending is worth beside clicking."""

    def __init__(self, feed: Feed, kinds: list[str]) -> None:
        self.feed, self.kinds = feed, kinds
        # The last row has all other kinds.
        self.totals = np.zeros((len(kinds) + 1, len(feed.seats)))
        self.rows = np.array([kinds.index(kind) if kind in kinds else -1 for kind in feed.kinds], np.intp)

    def add(self, seats: np.ndarray, kinds: np.ndarray, amounts: np.ndarray) -> None:
        """`kinds` has positions in the feed's."""
        np.add.at(self.totals, (self.rows[kinds], seats), amounts)

    def against_class(self, held: np.ndarray) -> list[np.ndarray]:
        """By kind, how far each seat leans towards it. That is 0 in a class that does not use it."""
        feed = self.feed

        def ratio(amounts: np.ndarray) -> np.ndarray:
            return np.log(amounts / feed.class_mean(amounts, held).clip(1e-9) + CUSHION)

        overall, leanings = ratio(self.totals.sum(axis=0)), []
        least = (LEAST_USED * feed.by_class(held)).clip(SMALLEST_GROUP)
        for amounts in self.totals[:-1]:
            used, leaning = feed.by_class(held & (amounts > 0)) >= least, ratio(amounts) - overall
            leanings.append(np.where(used[feed.classes], leaning - feed.class_mean(leaning, held), 0))
        return leanings
