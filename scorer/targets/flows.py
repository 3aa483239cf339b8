"""What became of each required term's students, beside what is usual for its season and their seniority.

Missing enrolments and missing awards look alike: students vanish with nothing on record to say why.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorer.records.calendar import YEAR_DAYS, day_numbers
from scorer.records.snapshot import Records

BACK, AWARD, OTHER_OUTCOME, VANISHED = range(4)
USUAL_TERMS = 5
MOST_SENIOR = 24
# A first term with this many times the next year's intake also holds students who entered before the records.
CROWDED = 1.5
# So does one in which this much more of the students finish within a year.
SOONER = 0.08
# Students have vanished in place of this share of those who usually come back, or usually graduate...
MISSING_RETURNERS, MISSING_AWARDS = 0.15, 0.3
# ...and they are this share of the term, in this many standard errors.
MATERIAL, LEAST_Z = 0.02, 4.0
# Under this share of the usual awards, they are missing even if a good year hides the students who vanish.
FEW_AWARDS = 0.35
# In days after a student's last required term: a year, and the summer that may follow it.
LATEST_AWARD = YEAR_DAYS + 120


def entrants_per_term(records: Records) -> np.ndarray:
    """How many students each term is the first of."""
    students, terms = (records.enrolments[name].to_numpy() for name in ("student", "term"))
    return np.bincount(terms[np.diff(students, prepend=-1) != 0], minlength=len(records.terms))


def in_season(records: Records, term: int) -> np.ndarray:
    """The positions of the terms with enrolments that are of this one's season, oldest first."""
    seasons, required = records.terms["season"].to_numpy(), records.terms["required"].to_numpy()
    alike = (seasons == seasons[term]) & (required == required[term])
    return np.flatnonzero(alike & (records.enrolments_per_term > 0))


def begins_midway(records: Records) -> bool:
    """Whether the records begin at a college that already had students."""
    loaded = np.flatnonzero(records.terms["required"].to_numpy() & (records.enrolments_per_term > 0))
    later = in_season(records, loaded[0])[1:4] if len(loaded) else loaded
    if not len(later):
        return False
    entrants = entrants_per_term(records)
    if entrants[loaded[0]] > CROWDED * entrants[later].max():
        return True
    # A growing college's first term is not crowded. But some of its students finish too soon to be new.
    students, terms = (records.enrolments[name].to_numpy() for name in ("student", "term"))
    awards = records.outcomes[
        (records.outcomes["kind"] == "award") & records.outcomes["student"].isin(students)
    ]
    entered, starts = (
        terms[np.searchsorted(students, awards["student"])],
        day_numbers(records.terms["starts_on"]),
    )
    soon = np.bincount(entered[starts[awards["term"]] - starts[entered] < YEAR_DAYS], minlength=len(starts))
    first, following = (soon[term] / max(1, entrants[term]) for term in (loaded[0], later[0]))
    chance = 3 * np.sqrt((first + following) / entrants[loaded[0]])
    return bool(first - following > max(SOONER, chance))


def seniority(records: Records) -> np.ndarray:
    """For each enrolment, the required terms attended before it. All are 0 where that cannot be known."""
    students = records.enrolments["student"].to_numpy()
    if begins_midway(records):
        return np.zeros(len(students), int)
    required = records.terms["required"].to_numpy()[records.enrolments["term"]]
    before = np.cumsum(required) - required
    first = np.maximum.accumulate(np.where(np.diff(students, prepend=-1) != 0, before, 0))
    return np.minimum(before - first, MOST_SENIOR)


@dataclass(frozen=True)
class Shortfall:
    """How many students had a fate, and how many usually would."""

    found: float
    expected: float


class Flows:
    """A period is a required term and the optional ones after it. `counts`: (periods, seniorities, fates)."""

    def __init__(self, records: Records, with_awards: bool) -> None:
        required = records.terms["required"].to_numpy()
        self.records, self.terms = records, np.flatnonzero(required)
        self.period_of = np.cumsum(required) - 1
        rows = np.flatnonzero(required[records.enrolments["term"]])
        students = records.enrolments["student"].to_numpy()[rows]
        periods = self.period_of[records.enrolments["term"].to_numpy()[rows]]

        keys, outcomes = records.keys(students, periods), records.outcomes
        awarded = (outcomes["kind"] == "award").to_numpy()
        others = records.keys(outcomes["student"], self.period_of[outcomes["term"]].clip(0))[~awarded]
        # An award counts for the student's last term, unless it is booked so late that no label can see it.
        graduated, _, delays = self._award_delays
        in_time = graduated[(delays <= LATEST_AWARD) & with_awards]
        graduates = np.bincount(in_time, minlength=len(records.students)) > 0
        fates = np.select(
            [
                np.append(np.diff(keys) == 1, False)[: len(keys)],
                graduates[students] & (np.diff(students, append=-1) != 0),
                np.isin(keys, others),
            ],
            [BACK, AWARD, OTHER_OUTCOME],
            VANISHED,
        )
        shape = len(self.terms), MOST_SENIOR + 1, 4
        cells = np.ravel_multi_index((periods, seniority(records)[rows], fates), shape)
        self.counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        self.totals = self.counts.sum(axis=1)
        loaded = np.flatnonzero(self.totals.any(axis=1))
        # Those whose next required term is loaded too, or should be.
        self.followed = loaded[:-1]

    @cached_property
    def before_awards(self) -> np.ndarray:
        """The first periods, up to that in which awards become a regular way to leave."""
        leavers = self.totals[self.followed][:, [AWARD, VANISHED]]
        shares = leavers[:, 0] / (leavers.sum(axis=1) + 5)
        regular = np.flatnonzero(shares >= max(0.1, shares.max(initial=0) / 2))
        return self.followed[: regular[0] if len(regular) else None]

    def awards_due(self, period: int) -> int:
        """The day by which a period's awards should be booked: a term on, or later where that is usual."""
        terms, (_, last_periods, all_delays) = self.records.terms, self._award_delays
        ends, seasons = day_numbers(terms["results_on"])[self.terms], terms["season"].to_numpy()[self.terms]
        delays = all_delays[(last_periods < period) & (seasons[last_periods] == seasons[period])]
        usual = min(YEAR_DAYS, np.median(delays)) if len(delays) else 0
        return int(max(ends[period + 1], ends[period] + usual))

    @cached_property
    def _award_delays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each award: its student, their last period, and how many days after that it was booked."""
        records, ends = self.records, day_numbers(self.records.terms["results_on"])
        awards = records.outcomes[records.outcomes["kind"] == "award"]
        last_period = np.full(len(records.students), -1)
        last_period[records.enrolments["student"]] = self.period_of[records.enrolments["term"]]
        awards = awards[last_period[awards["student"]] >= 0]
        own = last_period[awards["student"]]
        return awards["student"].to_numpy(), own, ends[awards["term"]] - ends[self.terms[own]]

    def hides_graduates(self, periods: np.ndarray, longest_years: float) -> bool:
        """Whether students must have finished in these first periods, as they need not at a new college."""
        if not len(periods):
            return False
        starts = day_numbers(self.records.terms["starts_on"])[self.terms]
        years = (starts[np.append(periods, periods[-1] + 1)] - starts[periods[0]]) / YEAR_DAYS
        if years[-1] < 0.9:
            return False
        counts = self.counts[periods].sum(axis=0)
        students, first_year = counts.sum(axis=1), np.count_nonzero(years < 0.9)
        vanishing = counts[:, VANISHED] / students.clip(1)
        # Few drop out late in a programme, so students who vanish at a late stage have finished.
        at_least = vanishing - 3 * np.sqrt(0.25 / students.clip(1))
        finishing = at_least.max() > min(0.5, vanishing[:first_year].max() + 0.1)
        return bool(finishing or years[-1] > longest_years or begins_midway(self.records))

    def shortfalls(
        self, without_awards: Collection[int], complete: Collection[int]
    ) -> tuple[dict[int, Shortfall], dict[int, Shortfall]]:
        """The periods after which too few came back, and those with too few awards.

        Each is judged by the latest of its season that were sound, and a season's first by the next ones.
        From a period that is `complete` and yet short, what is usual starts again.
        """
        seasons = self.records.terms["season"].to_numpy()[self.terms]
        returners: dict[int, Shortfall] = {}
        awards: dict[int, Shortfall] = {}
        sound: list[int] = []
        for period in self.followed.tolist():
            # Periods that lack their awards tell only how many come back.
            peers = [each for each in self.followed if (each in without_awards) == (period in without_awards)]
            earlier = [each for each in sound if each in peers]
            alike = [each for each in earlier if seasons[each] == seasons[period]][-USUAL_TERMS:]
            alike = (
                alike or [each for each in peers if each > period and seasons[each] == seasons[period]][:2]
            )
            # More leave over a summer than over a winter, so another season is a looser guide.
            fate, short = self._judge(period, alike or earlier, 1 if alike else 2.5)
            if short and period + (fate == BACK) not in complete:
                (returners if fate == BACK else awards)[period] = short
                continue
            sound = [each for each in sound if not short or seasons[each] != seasons[period]] + [period]
        return returners, awards

    def _judge(self, period: int, usual_periods: list[int], looseness: float) -> tuple[int, Shortfall | None]:
        usual, counts = self.counts[usual_periods].sum(axis=0), self.counts[period]
        if not self.totals[period + 1].any():
            return BACK, Shortfall(0, counts.sum())
        # Students who are further on than any before them may be the first to finish.
        seen = usual.sum(axis=1) >= 5
        if not counts[seen].any():
            return BACK, None
        found, n, usual_n = counts[seen].sum(axis=0), counts[seen].sum(), usual[seen].sum()
        expected = counts[seen].sum(axis=1) @ (usual[seen] / usual[seen].sum(axis=1, keepdims=True))
        share = (found + expected) / (2 * n)
        z = (found - expected) / n / np.sqrt((share * (1 - share) + 1e-9) * (1 / n + 1 / usual_n))
        for fate, missing in ((BACK, MISSING_RETURNERS), (AWARD, MISSING_AWARDS)):
            lost = min(expected[fate] - found[fate], found[VANISHED] - expected[VANISHED])
            large = lost >= looseness * max(missing * expected[fate], MATERIAL * n)
            if large and min(-z[fate], z[VANISHED]) >= LEAST_Z - 1 and max(-z[fate], z[VANISHED]) >= LEAST_Z:
                return fate, Shortfall(found[fate], expected[fate])
        few = found[AWARD] * looseness < FEW_AWARDS * expected[AWARD] and -z[AWARD] >= LEAST_Z
        # A short history can misjudge seniority, so the plain share must have fallen too.
        few &= counts[:, AWARD].sum() / counts.sum() < usual[:, AWARD].sum() / usual.sum() / 2
        if few and expected[AWARD] - found[AWARD] >= looseness * MATERIAL * n:
            return AWARD, Shortfall(found[AWARD], expected[AWARD])
        return BACK, None
