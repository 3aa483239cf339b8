"""How active each student is in each class, beside their classmates.

Time here is the class's own. Its clock moves on by one for a day of the class's usual activity, by less on a
quiet day, and not at all on a silent one. So a holiday or a stopped feed is nobody's absence. Amounts count
only against those of classmates for the same kind and day, so their unit does not matter.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from scorer.disclosure import SMALLEST_GROUP
from scorer.records.calendar import ALWAYS, NEVER
from scorer.records.feeds import Feed
from scorer.targets.in_term.habits import Mix, Weeks
from scorer.targets.in_term.outages import LONGEST_SILENCE, Outages, Watch

# Earlier activity fades over this many days of the class's clock.
SPANS = {"week": 5.0, "month": 20.0, "term": np.inf}
# A class is tracked once this share of it has been seen, and until it has long been silent.
LEAST_SEEN = 0.5
# A student with no activity stands at the logarithm of this, against 0 for the class's mean.
FLOOR = 0.05
# A student's measure is the mean over their tracked classes, unless it is named here.
MEASURES = {
    **{f"{what} this {span}": "mean" for what in ("amount", "standing", "active days") for span in SPANS},
    "standing in active days": "mean",
    "trend": "mean",
    "standing in steadiness": "mean",
    "standing in the weakest week": "mean",
    "days away": "mean",
    "standing in days away": "mean",
    "lowest standing": "min",
    "days away from everything": "min",
    "standing in the first visit": "mean",
    "standing in visits before the term": "mean",
}
LEAST_DAYS_AWAY, LOW_STANDING, SHARP_FALL, LEAST_LIVELY = 7, 0.4, -0.5, 0.2


def measures_of(kinds: Sequence[str]) -> list[str]:
    """The names of the measures of how much of a student's activity is of each of these kinds."""
    return [f"share of activity in {kind}" for kind in kinds]


def tallies(feed: Feed, days: Sequence[int], mixed: list[str]) -> Iterator["Tally"]:
    """For each of these rising days, the totals of what happened before it."""
    watch, tally, first = Watch(feed), None, int(feed.activity["day"].to_numpy()[:1].min(initial=NEVER))
    for day in days:
        outages = watch.before(day)
        # Leaving a kind out, or taking it back, changes the earlier days too.
        if tally is None or tally.outages.kinds != outages.kinds:
            tally, done = Tally(feed, mixed), first
        tally.outages = outages
        for past in range(done, day):
            tally.read(past)
        done = max(done, day)
        yield tally


class Tally:
    """The running totals of one term's seats."""

    def __init__(self, feed: Feed, mixed: list[str]) -> None:
        self.feed, self.weeks, self.mix = feed, Weeks(feed), Mix(feed, mixed)
        self.outages = Outages()
        seats, classes = len(feed.seats), feed.class_count
        self.spans = np.array(list(SPANS.values()))[:, None]
        self.effort, self.active = np.zeros((2, len(SPANS), seats))
        self.last_day, self.last_time = np.full(seats, ALWAYS), np.zeros(seats)
        self.first_day, self.early_days = np.full(seats, NEVER), np.zeros(seats)
        self.joined = feed.seats["joined"].to_numpy()
        # The rest is for each class.
        self.clock, self.visits, self.weighted_visits = np.zeros((3, classes))
        self.elapsed, self.week = np.zeros((len(SPANS), classes)), np.zeros((7, classes))
        self.heard = np.full(classes, ALWAYS)

    def read(self, day: int) -> None:
        """Adds the next day. Silent days are read too."""
        seats, kinds, amounts = self.feed.activity_on(day)
        # Staff are told when a student last came, whether or not it counts.
        self.last_day[seats] = day
        if self.outages.kinds:
            counted = ~np.isin(kinds, list(self.outages.kinds))
            seats, kinds, amounts = seats[counted], kinds[counted], amounts[counted]
        self._add(day, *(each[:0] if day in self.outages.days else each for each in (seats, kinds, amounts)))

    def _add(self, day: int, seats: np.ndarray, kinds: np.ndarray, amounts: np.ndarray) -> None:
        classes = self.feed.classes
        _, alike = np.unique(classes[seats] * len(self.feed.kinds) + kinds, return_inverse=True)
        usual = np.bincount(alike, amounts) / np.bincount(alike)
        effort = np.bincount(seats, np.log1p(amounts / usual[alike]), len(classes))
        active = effort > 0
        visits = self.feed.by_class(active)
        self._add_habits(day, seats, kinds, amounts, visits)
        self.week[day % 7] = visits
        # A usual day is the mean of the weeks so far, weighted by their activity: quiet weeks hardly count.
        self.visits += visits
        self.weighted_visits += visits * self.week.mean(axis=0)
        step = (visits * self.visits / self.weighted_visits.clip(1e-9)).clip(max=7)
        fading = np.exp(-step / self.spans)
        self.clock += step
        self.elapsed = self.elapsed * fading + step
        self.heard[visits > 0] = day
        fading = fading[:, classes]
        self.effort = self.effort * fading + effort
        self.active = self.active * fading + active
        self.first_day[active & (self.first_day == NEVER)] = day
        self.early_days += active & (day < self.feed.start)
        # Time before a student joins the class is no absence.
        fresh = active | (self.joined >= day)
        self.last_time[fresh] = self.clock[classes[fresh]]

    def _add_habits(
        self, day: int, seats: np.ndarray, kinds: np.ndarray, amounts: np.ndarray, visits: np.ndarray
    ) -> None:
        """Here an amount counts in full, as a share of what a usual visitor did that day."""
        classes = self.feed.classes
        amounts = (
            amounts / (np.bincount(classes[seats], amounts, len(visits)) / visits.clip(1))[classes[seats]]
        )
        self.weeks.add(day, np.bincount(seats, amounts, len(classes)), (visits > 0) * (day - self.heard))
        self.mix.add(seats, kinds, amounts)

    def measures(self, day: int, without_account: np.ndarray) -> dict[str, np.ndarray]:
        """Each seat's MEASURES and those of the mix. Seats with no account are nobody's classmates."""
        feed, classes, held = self.feed, self.feed.classes, self.feed.held(day)
        heard, seen = self.heard[classes], feed.class_mean(self.first_day < NEVER, held)
        held = held & ~without_account
        tracked = held & (day - heard <= LONGEST_SILENCE + 1) & (seen >= LEAST_SEEN)
        away = self.clock[classes] - self.last_time
        active = self.active / self.elapsed[:, classes].clip(1)
        weeks, found = self.weeks.against_class(held), {}
        for span, effort, share in zip(SPANS, self.effort, active, strict=True):
            found[f"amount this {span}"] = np.log(effort / feed.class_mean(effort, held).clip(1e-9) + FLOOR)
            found[f"standing this {span}"] = feed.standing(effort, tracked)
            found[f"active days this {span}"] = share
        found |= {
            "standing in active days": feed.standing(active[1], tracked),
            "trend": found["amount this week"] - found["amount this term"],
            # A mean of logarithms, so that one busy week does not make up for an idle one.
            "standing in steadiness": feed.standing(np.nanmean(weeks, axis=0), tracked),
            "standing in the weakest week": feed.standing(np.nanmin(weeks[:3], axis=0), tracked),
            "days away": np.log1p(away),
            "standing in days away": feed.standing(away, tracked),
            "lowest standing": found["standing this month"],
            "days away from everything": np.log1p(away),
            "standing in the first visit": feed.standing(self.first_day, tracked),
            "standing in visits before the term": feed.standing(self.early_days, tracked),
        }
        found |= zip(measures_of(self.mix.kinds), self.mix.against_class(held), strict=True)
        return {name: np.where(tracked, values, np.nan) for name, values in found.items()} | {
            "tracked": tracked,
            "class_size": feed.by_class(held)[classes],
            "last_active": self.last_day.copy(),
            # Calendar days, up to the last on which the class was heard from.
            "silent_days": heard - self.last_day,
            "class_this_week": feed.class_mean(heard - self.last_day < 7, held),
        }


def word_activity(seats: pd.DataFrame) -> pd.Series:
    """By student, the worst news among their tracked seats, where there is any."""
    seats = seats[seats["tracked"]].sort_values("standing this month", kind="stable")
    course, share = seats["course"].astype("str"), seats["class_this_week"]
    where = (" in " + course).where(course != "", "")
    # A figure of a small class would tell an adviser about the other students in it.
    large = seats["class_size"] >= SMALLEST_GROUP
    others = pd.Series(np.where(course != "", "the class was", "students were"), seats.index, "str")
    active = "; " + _percent(share).where(share <= 0.5, "most") + " of " + others + " active this week"
    active = active.str.replace("most of students", "most students").where(large, "")
    below = _percent((1 - seats["standing this month"]).clip(upper=0.99)).where(large, "most")
    long_away = (seats["silent_days"] >= LEAST_DAYS_AWAY) & (seats["standing in days away"] > 0.5)
    # In a course that has wound down, being away is no news.
    lively = share >= LEAST_LIVELY
    news = [
        (lively & (seats["last_active"] == ALWAYS), "no activity" + where + " yet" + active),
        (
            lively & long_away,
            "no activity" + where + " for " + seats["silent_days"].astype("str") + " days" + active,
        ),
        (
            seats["standing this month"] < LOW_STANDING,
            "less active"
            + where
            + " than "
            + below
            + np.where(course != "", " of the class", " of the others"),
        ),
        (seats["trend"] < SHARP_FALL, "much less active" + where + " than earlier in the term"),
        (
            seats["standing in the weakest week"] < LOW_STANDING / 2,
            "far less active" + where + " than most in one of the last three weeks",
        ),
    ]
    told = pd.concat([words[applies].set_axis(seats["student"][applies]) for applies, words in news])
    return told[~told.index.duplicated()]


def _percent(shares: pd.Series) -> pd.Series:
    return np.floor(100 * shares).astype(int).astype("str") + "%"
