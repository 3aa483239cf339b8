"""A simulated college of any size, as the tables and config that a real one would provide."""

import tomllib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from scorer.config import Config, parse_config
from scorer.demo.classes import registration_days, term_records
from scorer.demo.people import CATEGORIES, Columns, draw_names, numbered
from scorer.demo.study import KINDS, NO_OUTCOME, RESULTS, WITHDRAWN, Students
from scorer.records.snapshot import Records
from scorer.store.feeds import Activity

CONFIG_PATH = Path(__file__).with_name("college.toml")
CASELOAD = 100
# Each term of a year: the end of its code, the month in which it starts, its length in days, and
# whether it is required.
YEAR = (("1", 0, 135, True), ("2", 5, 135, True), ("S", 10, 50, False))
# Today is in the third month of the present term, so this many of its days have always passed.
DAYS_GONE = 59
SECOND_TERM_INTAKE = 0.3
PILOT_INTAKE = 4_000
# A dated college's learning platform has served this many required terms, the present one among them.
TRACKED_TERMS = 7
DATED_CONFIG = """
[contact]
email = "email"

[targets.courses]
kind = "courses"
"""


@dataclass(frozen=True)
class College:
    # By kind of record, in the order in which they load.
    tables: dict[str, pa.Table]
    config_text: str

    @property
    def config(self) -> Config:
        return parse_config(tomllib.loads(self.config_text))

    def records(self) -> Records:
        """What loading the tables and reading them back would give."""
        students, enrolments = self.tables["students"], self.tables["enrolments"]
        no_outcomes = pa.nulls(len(students), pa.string()).dictionary_encode()
        courses = self.tables.get("courses")
        records = Records.assemble(
            self.tables["terms"],
            pa.table({"student_id": students["student_id"], "outcome": no_outcomes}),
            {name: students[name] for name in self.config.columns_of("students")},
            enrolments,
            {name: enrolments[name] for name in self.config.columns_of("enrolments")},
            self.tables["outcomes"],
            courses and _as_stored(courses),
        )
        if "activity" not in self.tables:
            return records

        def read_term(code: str) -> tuple[Activity, pa.Table]:
            activity, work = (
                self.tables[kind].filter(pc.field("term_code") == code) for kind in ("activity", "coursework")
            )
            work = work.append_column("weight", pa.nulls(len(work), pa.float64()))
            return Activity.of(activity), work.rename_columns({"score": "mark"})

        fed = {
            code
            for kind in ("activity", "coursework")
            for code in self.tables[kind]["term_code"].unique().to_pylist()
        }
        return records.with_feeds(dict.fromkeys(fed, ""), read_term)

    def write(self, folder: Path) -> dict[str, Path]:
        """Writes a CSV file for each kind of record, and gives them in the order in which they load."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = {kind: folder / f"{kind}.csv" for kind in self.tables}
        for kind, path in paths.items():
            csv.write_csv(self.tables[kind], path)
        return paths


def simulate_college(
    students: int = 1_000, seed: int = 0, today: date | None = None, years: int = 6, dated: bool = False
) -> College:
    """A college that opened `years` ago and has this many current students. `today` moves only the dates.

    A `dated` one also has courses, activity, coursework and registrations, as they stand on `today`.
    """
    config_text = CONFIG_PATH.read_text(encoding="utf-8")
    today = today or parse_config(tomllib.loads(config_text)).today()
    terms = _calendar(today, years)
    rng = np.random.default_rng(seed)
    intakes = _intakes(students / _current_per_entrant(years), years)
    # More apply for the present term than it has places for, so that its size can be exact.
    intakes[-1] += min(students, 100 + students // 20)
    people = Students(rng, intakes)
    history = _history(people, years)
    whole_term = history[-1]
    history[-1] = _in_progress(history[-1], students)
    count = max(int(term["student"].max(initial=0)) for term in history) + 1
    ids = numbered("S", np.arange(count) + 1, 7)
    background = {name: values[:count] for name, values in people.background.items()}
    present = history[-1]["student"]
    advisers = rng.integers(max(2, students // CASELOAD), size=len(present)) + 1
    tables = {
        "terms": terms,
        "students": pa.table({"student_id": ids, "name": draw_names(rng, count)} | _typed(background)),
        "enrolments": pa.concat_tables(
            _enrolments(term, ids, terms["term_code"][position]) for position, term in enumerate(history)
        ),
        "outcomes": pa.concat_tables(
            _outcomes(term, ids, terms.slice(position, 1), rng) for position, term in enumerate(history)
        ),
        "advisers": pa.table({"student_id": ids.take(present), "adviser": numbered("adviser_", advisers, 2)}),
    }
    if not dated:
        return College(tables, config_text)
    whole_term = {name: values[: len(present)] for name, values in whole_term.items()}
    following = people.required_term(2 * years + 1)
    following = {name: values[following["student"] < count] for name, values in following.items()}
    tables["students"] = tables["students"].append_column("email", _addresses(ids))
    tables["enrolments"] = _with_registrations(
        rng, tables, _enrolments(_unposted(following), ids, terms["term_code"][len(history)]), today
    )
    tables |= _dated_tables(rng, tables, [*history[:-1], whole_term], today)
    return College(tables, config_text + DATED_CONFIG)


def _as_stored(courses: pa.Table) -> pa.Table:
    results = pa.array(["passed", "failed", "withdrawn"]).take(
        pc.index_in(courses["grade"], pa.array(["P", "F", "W"]))
    )
    return courses.append_column("result", results).append_column(
        "added_on", pa.nulls(len(courses), pa.date32())
    )


def _addresses(ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pc.utf8_lower(ids), "@students.example.edu", "")


def _with_registrations(
    rng: np.random.Generator, tables: dict[str, pa.Table], next_term: pa.Table, today: date
) -> pa.Table:
    """The enrolments with their days of registration, and those that have been made for the next term."""
    enrolments, terms = pa.concat_tables([tables["enrolments"], next_term]), tables["terms"]
    starts, required = terms["starts_on"].to_numpy(), terms["required"].to_numpy()
    before = (
        pd.Series(starts).where(required).ffill().shift().fillna(starts[0] - 200).to_numpy("datetime64[D]")
    )
    own = pc.index_in(enrolments["term_code"], terms["term_code"]).to_numpy()
    days = before[own] + registration_days(
        rng, enrolments["days_late"].to_numpy(), (starts - before).astype(int)[own]
    )
    return enrolments.append_column("registered_on", pa.array(days)).filter(days < np.datetime64(today))


def _dated_tables(
    rng: np.random.Generator, tables: dict[str, pa.Table], history: list[Columns], today: date
) -> dict[str, pa.Table]:
    """The courses, activity and coursework of the latest required terms, up to yesterday."""
    ids, outcomes = (
        tables["students"]["student_id"].to_pandas(),
        tables["outcomes"].to_pandas(date_as_object=False),
    )
    terms, now = tables["terms"].to_pandas(date_as_object=False)[: len(history)], pd.Timestamp(today)
    found: dict[str, list[pd.DataFrame]] = {"courses": [], "activity": [], "coursework": []}
    for position, code, start, end, _ in terms[terms["required"]][-TRACKED_TERMS:].itertuples():
        term = history[position]
        left_on = outcomes[outcomes["term_code"] == code].set_index("student_id")["known_on"]
        ended = (left_on.reindex(ids.take(term["student"])) - start).dt.days.to_numpy(float)
        for kind, rows in term_records(rng, term | {"ended": ended}, (end - start).days):
            rows = rows.assign(student_id=ids.take(rows.pop("student")).array, term_code=code)
            for name in rows.columns[rows.columns.str.endswith("_on")]:
                days = start + pd.to_timedelta(rows[name], "D")
                rows[name] = days if name == "due_on" else days.where(days < now)
            found[kind].append(rows.assign(grade=None) if kind == "courses" and end > now else rows)
    courses, activity, work = (pd.concat(frames, ignore_index=True) for frames in found.values())
    activity, work["score"] = (
        activity.dropna(subset="occurred_on"),
        work["score"].where(work["graded_on"].notna()),
    )
    return {kind: _with_dates(rows) for kind, rows in zip(found, (courses, activity, work), strict=True)}


def _with_dates(rows: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(rows, preserve_index=False)
    types = [(name, pa.date32() if name.endswith("_on") else table[name].type) for name in table.column_names]
    return table.cast(pa.schema(types))


def _calendar(today: date, years: int) -> pa.Table:
    """The college's year starts two months before today's month. The calendar runs on two years ahead."""
    present = np.datetime64(today, "M") - np.timedelta64(2, "M")
    rows = []
    for year in range(-years, 3):
        opens = present + np.timedelta64(12 * year, "M")
        for ending, month, days, required in YEAR:
            starts_on = (opens + np.timedelta64(month, "M")).astype("datetime64[D]")
            rows.append(
                {
                    "term_code": f"{np.datetime_as_string(opens, 'Y')}-{ending}",
                    "starts_on": starts_on.item(),
                    "results_on": (starts_on + np.timedelta64(days, "D")).item(),
                    "required": required,
                }
            )
    return pa.Table.from_pylist(rows)


def _intakes(first_term: float, years: int) -> list[int]:
    return [round(first_term), round(first_term * SECOND_TERM_INTAKE)] * years + [round(first_term)]


def _current_per_entrant(years: int) -> float:
    """How many current students a steady intake leads to, from a trial run."""
    present = _history(Students(np.random.default_rng(0), _intakes(PILOT_INTAKE, years)), years)[-1]
    return float((present["outcome"] != WITHDRAWN).sum() / PILOT_INTAKE)


def _history(people: Students, years: int) -> list[Columns]:
    """The enrolments of each term of the calendar, up to the present one."""
    history = []
    for first in range(0, 2 * years, 2):
        history += [people.required_term(first), people.required_term(first + 1)]
        history.append(people.summer_before(first + 2))
    return [*history, people.required_term(2 * years)]


def _in_progress(term: Columns, places: int) -> Columns:
    """The present term as it stands today: its places filled, some withdrawals, and no results."""
    withdrawn = term["outcome"] == WITHDRAWN
    term = _unposted(term) | {"outcome": np.where(withdrawn, WITHDRAWN, NO_OUTCOME)}
    admitted = np.searchsorted(np.cumsum(~withdrawn), places) + 1
    return {name: values[:admitted] for name, values in term.items()}


def _unposted(term: Columns) -> Columns:
    return term | {name: np.full(len(term["student"]), np.nan) for name in RESULTS}


def _enrolments(term: Columns, ids: pa.Array, code: pa.Scalar) -> pa.Table:
    values = {name: column for name, column in term.items() if name not in ("student", "outcome", "stays")}
    keys = {"student_id": ids.take(term["student"]), "term_code": pa.repeat(code, len(term["student"]))}
    return pa.table(keys | _typed(values))


def _outcomes(term: Columns, ids: pa.Array, dates: pa.Table, rng: np.random.Generator) -> pa.Table:
    """Withdrawals are dated. The rest are known with the term's results."""
    ended = term["outcome"] != NO_OUTCOME
    kinds = term["outcome"][ended]
    withdrawn_on = dates["starts_on"].to_numpy() + rng.integers(10, DAYS_GONE, len(kinds))
    return pa.table(
        {
            "student_id": ids.take(term["student"][ended]),
            "term_code": pa.repeat(dates["term_code"][0], len(kinds)),
            "kind": pa.array(KINDS).take(kinds),
            "known_on": pa.array(withdrawn_on, pa.date32(), mask=kinds != WITHDRAWN),
        }
    )


def _typed(columns: Columns) -> dict[str, pa.Array]:
    return {
        name: pa.DictionaryArray.from_arrays(values.astype(np.int32), CATEGORIES[name])
        if name in CATEGORIES
        # Adding zero turns the -0.0 that rounding can leave into 0.0.
        else pa.array(values.astype(np.float32) + 0, from_pandas=True)
        for name, values in columns.items()
    }
