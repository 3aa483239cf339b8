"""The features that come from dated records, and the words that a reason has for each group of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.config.target import IN_TERM
from scorer.records.calendar import ALWAYS, NEVER, day_numbers, horizon_terms
from scorer.records.feeds import in_progress
from scorer.records.snapshot import Records
from scorer.store.feeds import Snapshots
from scorer.targets.history import History
from scorer.targets.in_term import activity, coursework, snapshots
from scorer.targets.in_term.courses import Timetables
from training.data import Feature

ACTIVITY_BRANCH, COURSEWORK_BRANCH = "activity", "coursework"
# The sources. One gives a student one reason at most, and the first is never a reason.
TIME, ACTIVITY, HANDING_IN, MARKS = "[day of term]", "[activity]", "[missed work]", "[marks]"
LOAD, DROPS, PASS_RATE, EARLIER = (
    "[course load]",
    "[dropped courses]",
    "[course pass rate]",
    "[earlier courses]",
)
REGISTRATION = "[registration]"
# The next step that goes with each reason.
ACTIONS = {
    ACTIVITY: "Ask whether they can get into the course, and what is keeping them away",
    HANDING_IN: "Agree on a plan for the missing work with the course's teacher",
    MARKS: "Offer tutoring or study support",
    DROPS: "Go through their plan of study",
    PASS_RATE: "Point them to the course's extra help",
    EARLIER: "Go through their plan of study",
    REGISTRATION: "Ask what stands in the way of registering",
}
COURSE_SOURCES = {
    "courses held": LOAD,
    "credits held": LOAD,
    "day of the last add": LOAD,
    "courses dropped": DROPS,
    "lowest pass rate": PASS_RATE,
    "mean pass rate": PASS_RATE,
    "earlier courses not passed": EARLIER,
    "share of earlier courses not passed": EARLIER,
}
# Not having registered means something only once this share of the term's students has.
MOST = 0.5


@dataclass(frozen=True)
class Dated:
    """The dated records as one target reads them on one day."""

    records: Records
    as_of: date
    # Whether each term has labels. Features that none of those has are left out.
    labelled: np.ndarray
    # The branch of the features that come from courses and registrations.
    branch: str
    # Whether the labels are the results of courses.
    about_courses: bool
    _seats: dict[int, pd.DataFrame] = field(default_factory=dict, repr=False)

    @property
    def today(self) -> int:
        """The number of `as_of`."""
        return int(day_numbers(self.as_of))

    @cached_property
    def terms(self) -> np.ndarray:
        """Whether each term has dated records from before today."""
        records, courses = self.records, self.records.courses
        dated = np.zeros(len(records.terms), bool)
        dated[courses["term"][(courses["added"] > ALWAYS) | (courses["dropped"] < NEVER)]] = True
        dated[records.registrations["term"]] = True
        finished = day_numbers(records.terms["results_on"]) <= self.today
        for term in records.feeds.stamps:
            dated[term] |= finished[term]
        for term in self.terms_in_progress:
            feed = records.feeds.read[term]
            dated[term] |= (feed.activity["day"] < self.today).any()
            dated[term] |= (coursework.last_news(feed, self.today) > ALWAYS).any()
        return dated

    @cached_property
    def has_registrations(self) -> bool:
        """Whether, after some term with labels, most students registered for the next before it began."""
        terms, registered = self.records.terms, self.records.registrations
        early = registered["day"].to_numpy() < day_numbers(terms["starts_on"])[registered["term"]]
        counts = np.bincount(registered["term"][early], minlength=len(terms))
        following = horizon_terms(terms, 1)
        return bool((self.labelled & (following >= 0) & (counts[following] > 0)).any())

    def features(self, history: History) -> Iterator[tuple[Feature, np.ndarray | pd.Series]]:
        """Each feature that this checkpoint has, with its values for these examples."""
        days, terms = history.day_numbers, history.terms
        if self.has_registrations:
            share, registered = self._registration(history)
            yield _feature("not registered", self.branch, REGISTRATION), np.where(registered, 0, share)
            yield _feature("share registered", self.branch, TIME), share
        if self.reads_courses:
            timetables = Timetables(self.records, history.students, days)
            for name, values in timetables.measures().items():
                yield _feature(name, self.branch, COURSE_SOURCES[name]), values
            yield (
                Feature("[hardest course]", "category", self.branch, PASS_RATE),
                timetables.hardest_courses(),
            )
        if history.checkpoint != IN_TERM:
            return
        starts, ends = (day_numbers(self.records.terms[name])[terms] for name in ("starts_on", "results_on"))
        yield _feature("share of term gone", self.branch, TIME), (days - starts) / (ends - starts)
        rows = self._rows(history.students, terms, days)
        for place, feature in self._measured.items():
            yield feature, rows[:, place]

    def words(self, history: History) -> dict[str, pd.Series]:
        """For each source that can be a reason, each example's bad news, or NaN. For current students."""
        timetables = Timetables(self.records, history.students, history.day_numbers)
        told = {}
        if self.has_registrations:
            share, registered = self._registration(history)
            percent = pd.Series((100 * share).round().astype(int)).astype("str")
            told[REGISTRATION] = ("has not registered for next term; " + percent + "% have")[
                ~registered & (share > 0)
            ]
        if self.reads_courses:
            told |= {DROPS: timetables.word_drops(), PASS_RATE: timetables.word_pass_rates()}
            told[EARLIER] = timetables.word_earlier()
        told = {source: words.reindex(range(len(history))) for source, words in told.items()}
        if history.checkpoint == IN_TERM and len(seats := self.seats_on(self.today)):
            seats = seats[seats["student"].isin(history.students)]
            known = seats[~seats["student"].isin(snapshots.without_account(seats))]
            by_student: dict[str, tuple[Callable[[pd.DataFrame], pd.Series], pd.DataFrame]] = {
                ACTIVITY: (activity.word_activity, known),
                HANDING_IN: (coursework.word_handing_in, seats),
                MARKS: (coursework.word_marks, seats),
            }
            for source, (word, among) in by_student.items():
                told[source] = word(among).reindex(history.students).reset_index(drop=True)
        return {source: words.astype("str") for source, words in told.items()}

    def seats_on(self, day: int) -> pd.DataFrame:
        """The seats that are held on a day, with their measures."""
        if day not in self._seats:
            [self._seats[day]] = snapshots.seats_on(self.records, [day], self._kinds)
        return self._seats[day]

    def had_activity_before(self, term: int) -> bool:
        """Whether the required term before this one had any."""
        earlier = np.flatnonzero(self.records.terms["required"][:term])[-1:]
        return any(self._filled(int(each))[snapshots.OF_ACTIVITY].any() for each in earlier)

    @cached_property
    def terms_in_progress(self) -> list[int]:
        """Those of the terms in progress that have a feed."""
        return [
            term for term in in_progress(self.records.terms, [self.today]) if term in self.records.feeds.terms
        ]

    @cached_property
    def reads_courses(self) -> bool:
        """Unless they are the labels, course rows with no dated records serve only the config's rollups."""
        wanted = self.about_courses or (self.terms & self.labelled).any()
        return bool(wanted and self.labelled[self.records.courses["term"]].any())

    @cached_property
    def _measured(self) -> dict[int, Feature]:
        """The features of activity and coursework that some term with labels has, by place in a row."""
        sources = dict.fromkeys(coursework.HANDING_IN, HANDING_IN) | dict.fromkeys(coursework.MARKS, MARKS)
        filled = np.any([self._filled(term) for term in np.flatnonzero(self.labelled).tolist()], axis=0)
        return {
            place: _feature(
                name, COURSEWORK_BRANCH if name in sources else ACTIVITY_BRANCH, sources.get(name, ACTIVITY)
            )
            for place, name in enumerate(snapshots.names_of(self._kinds))
            if place >= snapshots.WIDTH or filled[place]
        }

    @cached_property
    def _kinds(self) -> list[str]:
        """The kinds of activity that are inputs of their own."""
        terms = (self._snapshots_of(term) for term in np.flatnonzero(self.labelled).tolist())
        return snapshots.common_kinds([term for term in terms if term])

    def _filled(self, term: int) -> np.ndarray:
        """Whether a term has each measure for anybody, leaving out those of the kinds."""
        if not (found := self._snapshots_of(term)):
            return np.zeros(snapshots.WIDTH, bool)
        return ~np.isnan(found.rows[..., : snapshots.WIDTH]).all(axis=(0, 1))

    def _snapshots_of(self, term: int) -> Snapshots | None:
        """None unless the term is finished and has a feed."""
        finished = self.records.terms.at[term, "results_on"] <= pd.Timestamp(self.as_of)
        return (
            snapshots.of_term(self.records, term) if finished and term in self.records.feeds.stamps else None
        )

    def _rows(self, students: np.ndarray, terms: np.ndarray, days: np.ndarray) -> np.ndarray:
        rows = np.empty((len(students), snapshots.WIDTH + len(self._kinds)), np.float32)
        finished = day_numbers(self.records.terms["results_on"])[terms] <= self.today
        for term in np.unique(terms[finished]).tolist():
            own = terms == term
            rows[own] = snapshots.past_rows(self.records, term, students[own], days[own], self._kinds)
        for day in np.unique(days[~finished]).tolist():
            own = ~finished & (days == day)
            rows[own] = snapshots.sum_up(self.seats_on(day), students[own], self._kinds)
        return rows

    def _registration(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """The share of each example's term who had registered again (0 until most had), and if it had."""
        records, days = self.records, history.day_numbers
        terms = records.enrolments["term"].to_numpy()
        following = horizon_terms(records.terms, 1)[terms]
        dated = records.registrations
        keys = np.append(records.keys(dated["student"], dated["term"]), np.iinfo(np.int64).max)
        wanted = records.keys(records.enrolments["student"].to_numpy(), following)
        rows = np.searchsorted(keys, wanted)
        registered_on = np.where(
            (following >= 0) & (keys[rows] == wanted), np.append(dated["day"], 0)[rows], NEVER
        )
        # One sorted list serves all terms, with each term's days in a range of their own.
        span = 2 * np.int64(NEVER)
        in_order = np.sort(terms * span + registered_on)
        own = history.terms * span
        before = np.searchsorted(in_order, own + days) - np.searchsorted(in_order, own + ALWAYS, side="right")
        share = before / records.enrolments_per_term[history.terms]
        return np.where(share >= MOST, share, 0), registered_on[history.enrolments] < days


def _feature(name: str, branch: str, source: str) -> Feature:
    return Feature(f"[{name}]", "number", branch, source)
