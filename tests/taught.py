"""Small colleges with courses, activity and coursework, as frames that a test can change."""

from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.config import parse_config
from scorer.records.snapshot import COURSES, Records
from scorer.store.feeds import COURSEWORK, Activity

# The last two overlap.
TERMS = pd.DataFrame(
    {
        "term_code": ["T1", "T2", "T3", "T4", "T5", "T6"],
        "starts_on": pd.to_datetime(
            ["2020-01-06", "2020-06-01", "2021-01-04", "2021-06-07", "2021-08-02", "2022-01-03"]
        ),
        "required": True,
    }
).assign(results_on=lambda terms: terms["starts_on"] + pd.Timedelta(days=100))
START = date(2021, 6, 7)
CLASSES = ("ART", "BIO", "LAW")
DATES = {
    "enrolments": "registered_on",
    "courses": "added_on",
    "activity": "occurred_on",
}


@dataclass(frozen=True)
class Taught:
    """Its frames are in the order in which they load."""

    terms: pd.DataFrame
    students: pd.DataFrame
    enrolments: pd.DataFrame
    courses: pd.DataFrame
    activity: pd.DataFrame
    coursework: pd.DataFrame

    def frames(self):
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def known_before(self, day):
        """What could have been exported at midnight before this day."""
        day = pd.Timestamp(day)
        frames = {
            kind: getattr(self, kind).loc[lambda rows, name=name: rows[name] < day]
            for kind, name in DATES.items()
        }
        courses, work = frames["courses"], self.coursework
        posted = courses["term_code"].isin(self.terms.loc[self.terms["results_on"] <= day, "term_code"])
        frames["courses"] = courses.assign(
            grade=courses["grade"].where(posted),
            dropped_on=courses["dropped_on"].where(courses["dropped_on"] < day),
        )
        work = work.assign(
            submitted_on=work["submitted_on"].where(work["submitted_on"] < day),
            graded_on=work["graded_on"].where(work["graded_on"] < day),
            score=work["score"].where(work["graded_on"] < day),
        )
        return replace(self, **frames, coursework=work[(work["due_on"] < day) | work["submitted_on"].notna()])

    def shuffled(self, seed):
        return Taught(*(frame.sample(frac=1, random_state=seed) for frame in self.frames().values()))

    def load(self, service):
        for kind, frame in self.frames().items():
            service.load(kind, frame)

    def records(self):
        return self._records

    @cached_property
    def _records(self):
        def table(frame):
            rows = pa.Table.from_pandas(frame, preserve_index=False)
            kinds = {pa.large_string(): pa.string()}
            types = [
                (f.name, pa.date32() if f.name.endswith("_on") else kinds.get(f.type, f.type))
                for f in rows.schema
            ]
            return rows.cast(pa.schema(types))

        def read_term(code):
            activity, work = (rows[rows["term_code"] == code] for rows in (self.activity, self.coursework))
            return Activity.of(table(activity)), table(
                work.assign(mark=work["score"], weight=1.0)[list(COURSEWORK)]
            )

        results = self.courses["grade"].map(
            {"P": "passed", "F": "failed", "W": "withdrawn", "I": "incomplete"}
        )
        nobody = self.enrolments[:0].rename(columns={"registered_on": "known_on"})
        students = table(self.students.assign(outcome=pd.Series(dtype="str")))
        records = Records.assemble(
            table(self.terms),
            students.select(["student_id", "outcome"]),
            {"entry": students["entry"].cast(pa.float32())},
            table(self.enrolments),
            {},
            table(nobody.assign(kind=nobody["term_code"])),
            table(self.courses.assign(result=results.astype("str"))[list(COURSES)]),
        )
        return records.with_feeds(
            dict.fromkeys({*self.activity["term_code"], *self.coursework["term_code"]}, ""), read_term
        )


def settings(**target):
    return {
        "target": target or {"kind": "courses"},
        "columns": {"entry": {"kind": "number", "branch": "academic"}},
    }


def config(**target):
    return parse_config(settings(**target))


@cache
def taught(per_term=60, seed=0):
    """Keen students are active, hand work in, pass and register again. Some add or drop a course."""
    rng = np.random.default_rng(seed)
    keen = rng.normal(size=per_term * len(TERMS))
    ids = np.array([f"S{number:04}" for number in range(len(keen))])
    found = {"enrolments": [], "courses": [], "activity": [], "coursework": []}
    here, entered = np.empty(0, int), 0
    for code, start in zip(TERMS["term_code"], TERMS["starts_on"], strict=True):

        def on(days, start=start):
            return start + pd.to_timedelta(np.asarray(days, float), "D")

        here = here[keen[here] + rng.normal(size=len(here)) > -0.5]
        here = np.r_[here, entered : (entered := entered + per_term - len(here))]
        registered = np.where(
            rng.random(per_term) < 0.05, rng.integers(1, 20, per_term), -rng.integers(1, 160, per_term)
        )
        found["enrolments"].append(
            pd.DataFrame({"student_id": ids[here], "term_code": code, "registered_on": on(registered)})
        )
        owner, course = np.nonzero((rng.random((per_term, 3)) < 0.3) | (np.arange(3) == here[:, None] % 3))
        seats = pd.DataFrame(
            {"student_id": ids[here[owner]], "term_code": code, "course": np.array(CLASSES)[course]}
        )
        zeal, size = keen[here[owner]] + rng.normal(0, 0.3, len(owner)), len(owner)
        added = np.maximum(
            registered[owner], np.where(rng.random(size) < 0.1, rng.integers(1, 25, size), -999)
        )
        dropped = np.where(zeal + rng.normal(size=size) < -1.7, rng.integers(26, 90, size), np.nan)
        grades = np.select([dropped > 0, zeal + rng.normal(0, 0.5, size) < -0.6], ["W", "F"], "P")
        found["courses"].append(
            seats.assign(credits=1.0, grade=grades, added_on=on(added), dropped_on=on(dropped))
        )
        days = np.arange(-5, 95)
        present = (days >= added[:, None]) & ~(days >= dropped[:, None])
        for kind, unit in (("clicks", 9), ("minutes", 200)):
            rows, day = np.nonzero(present & (rng.logistic(size=present.shape) < 1.3 * zeal[:, None] - 1.5))
            amounts = 1.0 + rng.poisson(unit, len(rows))
            found["activity"].append(
                seats.take(rows).assign(kind=kind, occurred_on=on(days[day]), amount=amounts)
            )
        for due in (10, 30, 50, 80):
            handed_in = (rng.logistic(size=size) < 2 + 2 * zeal) & ~(dropped <= due)
            submitted = np.where(handed_in, due + rng.integers(-4, 3, size), np.nan)
            score = np.where(handed_in, (60 + 12 * zeal + rng.normal(0, 8, size)).round(), np.nan)
            dates = {
                "due_on": on(np.full(size, due)),
                "submitted_on": on(submitted),
                "graded_on": on(submitted + 8),
            }
            found["coursework"].append(seats.assign(assignment=f"A{due}", **dates, score=score))
    students = pd.DataFrame({"student_id": ids, "entry": (keen + rng.normal(0, 2, len(keen))).round(1)})[
        :entered
    ]
    return Taught(TERMS, students, *(pd.concat(frames, ignore_index=True) for frames in found.values()))
