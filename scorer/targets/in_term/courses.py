"""The courses that a student holds on a day, and how such courses and this student have fared before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scorer.records.calendar import ALWAYS, NEVER, day_numbers
from scorer.records.snapshot import Records

# A course's pass rate starts from this many students with the rate of all courses.
PRIOR_STUDENTS = 20
# A pass rate is a reason only if it is this far below the usual one, and two standard errors.
CLEARLY_HARDER = 0.05


@dataclass(frozen=True)
class Timetables:
    """The course rows of some students, each on a day, in all terms that are then in progress."""

    records: Records
    students: np.ndarray
    # Day numbers.
    days: np.ndarray

    @cached_property
    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        """For each student, the rows from their first term without results to the last that has begun."""
        records = self.records
        ends = np.maximum.accumulate(day_numbers(records.terms["results_on"]))
        bounds = (ends, day_numbers(records.terms["starts_on"]))
        keys = records.enrolment_keys[records.course_enrolments]
        first, last = (
            np.searchsorted(
                keys, records.keys(self.students, np.searchsorted(bound, self.days, side="right"))
            )
            for bound in bounds
        )
        return first, np.maximum(first, last)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The courses that have been added, each with its `owner` and whether it is still `held`."""
        first, last = self._spans
        counts = last - first
        owners = np.repeat(np.arange(len(counts)), counts)
        rows = self.records.courses.take(np.arange(counts.sum()) + (last - np.cumsum(counts))[owners])
        days, ends = self.days[owners], day_numbers(self.records.terms["results_on"])[rows["term"]]
        rows = rows.assign(owner=owners, held=days <= rows["dropped"].to_numpy())
        return rows[(rows["added"] < days) & (days < ends) & (rows["result"] != "audit")]

    def total(self, values: np.ndarray | pd.Series) -> np.ndarray:
        """Each student's total of a value that `rows` have."""
        return np.bincount(self.rows["owner"], values, len(self.students))

    @cached_property
    def held(self) -> np.ndarray:
        """How many courses each student holds."""
        return self.total(self.rows["held"])

    @property
    def dropped_everything(self) -> np.ndarray:
        """Whether each student had courses and holds none."""
        return (self.held == 0) & (self.total(~self.rows["held"]) > 0)

    @cached_property
    def dropped(self) -> pd.DataFrame:
        """The rows that were dropped after their term began."""
        starts = day_numbers(self.records.terms["starts_on"])[self.rows["term"]]
        return self.rows[~self.rows["held"] & (self.rows["dropped"] >= starts)]

    @cached_property
    def pass_rates(self) -> pd.DataFrame:
        """The held rows, with the course's earlier pass `rate`, its `students`, and the `usual` rate.

        A new course counts as a usual one. A blank would only mark the first term of the records.
        """
        records = self.records
        passed, settled = (self._by_course(counted) for counted in self._results)
        starts, ends = (day_numbers(records.terms[name]) for name in ("starts_on", "results_on"))
        earlier = (ends[:, None] <= starts).astype(float)
        passed, settled = passed @ earlier, settled @ earlier
        usual = passed.sum(axis=0) / settled.sum(axis=0).clip(1)
        rates = usual + (passed - settled * usual) / (settled + PRIOR_STUDENTS)
        held = self.rows[self.rows["held"]]
        place = held["course"].cat.codes.to_numpy(), held["term"].to_numpy()
        return held.assign(rate=rates[place], students=settled[place], usual=usual[place[1]])

    @cached_property
    def _results(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each course row was passed, and whether it was either passed or not."""
        courses = self.records.courses
        began = courses["dropped"] >= day_numbers(self.records.terms["starts_on"])[courses["term"]]
        passed = (courses["result"] == "passed").to_numpy()
        return passed, passed | (not_passed(courses) & began.to_numpy())

    def _by_course(self, counted: np.ndarray) -> np.ndarray:
        courses, terms = self.records.courses, len(self.records.terms)
        cells = courses["course"].cat.codes.to_numpy(np.intp) * terms + courses["term"].to_numpy()
        return np.bincount(cells, counted, len(courses["course"].cat.categories) * terms).reshape(-1, terms)

    @cached_property
    def earlier(self) -> tuple[np.ndarray, np.ndarray]:
        """How many courses each student has finished in earlier terms, and how many they did not pass."""
        own_first = np.searchsorted(self.records.courses["student"].to_numpy(), self.students)
        passed, settled = (np.append(0, np.cumsum(counted)) for counted in self._results)
        finished = settled[self._spans[0]] - settled[own_first]
        return finished, finished - (passed[self._spans[0]] - passed[own_first])

    def measures(self) -> dict[str, np.ndarray]:
        """A value for each student, by the measure's name. NaN for one with no course rows."""
        rows, size = self.rows, len(self.students)
        listed = self.total(np.ones(len(rows))) > 0
        starts = day_numbers(self.records.terms["starts_on"])[rows["term"]]
        dated = rows["held"] & (rows["added"] > ALWAYS)
        lateness = (rows["added"] - starts)[dated].groupby(rows["owner"][dated].to_numpy()).max()
        rated = self.pass_rates
        rates = (rated["rate"] - rated["usual"]).groupby(rated["owner"].to_numpy())
        finished, failed = self.earlier
        found = {
            "courses held": self.held,
            "credits held": self.total(rows["credits"] * rows["held"]),
            "courses dropped": np.bincount(self.dropped["owner"], minlength=size),
            "day of the last add": lateness.reindex(range(size)),
            "lowest pass rate": rates.min().reindex(range(size), fill_value=0),
            "mean pass rate": rates.mean().reindex(range(size), fill_value=0),
            "earlier courses not passed": failed,
            "share of earlier courses not passed": failed / np.where(finished > 0, finished, np.nan),
        }
        return {name: np.where(listed, values, np.nan) for name, values in found.items()}

    @cached_property
    def _hardest(self) -> pd.DataFrame:
        """By position, the row of `pass_rates` with the lowest rate. A tie goes by the course's name."""
        return self.pass_rates.sort_values("rate", kind="stable").drop_duplicates("owner").set_index("owner")

    def hardest_courses(self) -> pd.Series:
        """Each student's hardest course, by which a model learns what the same record means in each."""
        return self._hardest["course"].reindex(range(len(self.students)))

    def word_drops(self) -> pd.Series:
        """By position, the courses that a student has dropped this term."""
        names = self.dropped["course"].astype("str").groupby(self.dropped["owner"].to_numpy()).agg(", ".join)
        return "has dropped " + names.astype("str") + " this term"

    def word_pass_rates(self) -> pd.Series:
        """By position, the hardest of a student's courses, where it is clearly harder than most."""
        rows = self._hardest
        error = np.sqrt(rows["usual"] * (1 - rows["usual"]) / (rows["students"] + PRIOR_STUDENTS))
        rows = rows[rows["usual"] - rows["rate"] >= np.maximum(CLEARLY_HARDER, 2 * error)]
        rate, usual = ((100 * rows[name]).round().astype(int) for name in ("rate", "usual"))
        told = (
            "takes " + rows["course"].astype("str") + ", which about " + rate.astype("str") + "% have passed"
        )
        return told + "; typical is " + usual.astype("str") + "%"

    def word_earlier(self) -> pd.Series:
        """By position, how many earlier courses a student did not pass, where that is any."""
        finished, failed = (pd.Series(counts.astype(int)) for counts in self.earlier)
        told = "did not pass " + failed.astype("str") + " of " + finished.astype("str") + " earlier courses"
        return told.where(finished > 1, "did not pass their one earlier course")[failed > 0]


def not_passed(courses: pd.DataFrame) -> np.ndarray:
    """Whether each course was failed or withdrawn from. One that was dropped needs no grade."""
    ungraded = courses["result"].isna() & (courses["dropped"] < NEVER)
    return (courses["result"].isin(["failed", "withdrawn"]) | ungraded).to_numpy()
