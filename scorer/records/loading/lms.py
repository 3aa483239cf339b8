"""Matches an LMS's rows to the college's students, terms and courses, and checks coursework.

An LMS also holds staff, test accounts and courses that the registry does not know. Their rows are skipped.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.records import ActivityLayout, CourseworkLayout
from scorer.errors import ScorerError
from scorer.records.calendar import day_numbers
from scorer.records.loading.attributes import NO_VALUE, number_cells, without_sentinels
from scorer.records.loading.categories import YES_NO, choose, reformatted, without_markers
from scorer.records.loading.days import read_days
from scorer.records.loading.ids import MANY_REFORMATTED, Roster, read_ids
from scorer.records.loading.keys import distinct_rows, match_stored, one_case, read_joined
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.records import NOT_IN_CALENDAR
from scorer.records.loading.sheet import Cells, Sheet, convert, encode, is_null, rows_with
from scorer.records.loading.writing import Rows
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query

NOBODY = "of people who are not students"
UNKNOWN_COURSE = "of unknown courses"
NO_TERM = "outside every term"
# How long before a term's start, and after its results, activity with no term code may still belong to it.
DAYS_BEFORE_TERM, DAYS_AFTER_TERM = 90, 30
# Evidence for a term, from the strongest. Each outweighs any number of days.
TAKES_COURSE, ENROLLED, COURSE_RUNS, CALENDAR, NONE = range(0, 5000, 1000)
DEFAULT_OUT_OF = 100.0


@dataclass(frozen=True)
class Placed:
    """For each row: its student's and its term's place among the stored ones, and its course."""

    students: np.ndarray
    terms: np.ndarray
    courses: Cells
    # The rows that are not skipped.
    kept: np.ndarray
    old_id: np.ndarray


class Registry:
    """What the college's own records say of students, terms and courses, and a count of what was skipped."""

    def __init__(self, connection: Connection, config: Config) -> None:
        self.connection = connection
        self.roster = Roster(connection, config.records.strip_leading_zeros)
        self.terms = connection.execute(query("loading.calendar")).fetchall()
        self.term_codes = pa.array([code for code, _, _ in self.terms], pa.string())
        self.rows = self.erased = 0
        self.skipped: Counter[str] = Counter()
        self._enrolled: dict[int, pa.Table] = {}

    @cached_property
    def offered(self) -> dict[str, pa.Array]:
        """The courses of each term that has course rows."""
        rows = self.connection.execute(query("loading.offered"))
        return {code: pa.array(courses, pa.string()) for code, courses in rows}

    @cached_property
    def numeric_ids(self) -> list[str]:
        """The stored ids that a spreadsheet can damage."""
        return self.roster.ids.filter(pc.match_substring_regex(self.roster.ids, "^[0-9]")).to_pylist()

    def place(
        self, sheet: Sheet, layout: ActivityLayout | CourseworkLayout, days: pa.Array | None = None
    ) -> Placed:
        """A row with no term code is placed by its course and its day, where `days` are given."""
        students, kept, old_id = self._students(sheet, layout.student_id)
        courses = convert(optional_code(sheet, layout.course), str.upper)
        codes = match_stored(
            sheet, "", optional_code(sheet, layout.term_code), self.term_codes.to_pylist(), None
        )
        terms = (
            pc.index_in(codes.dictionary, self.term_codes).take(codes.indices).fill_null(-1).to_numpy().copy()
        )
        if days is None:
            sheet.reject(kept & is_null(codes), layout.term_code[-1], "is empty.")
            sheet.reject(kept & is_null(courses), layout.course[-1], "is empty.")
        elif len(rows := np.flatnonzero(kept & is_null(codes) & ~is_null(days))):
            terms[rows] = self._nearest_terms(students[rows], courses.take(rows), day_numbers(days)[rows])
            kept = self._skip(kept, is_null(codes) & (terms < 0), NO_TERM)
        kept = self._skip(kept, self._is_unknown(courses, terms), UNKNOWN_COURSE)
        sheet.reject(kept & (terms < 0) & ~is_null(codes), layout.term_code[-1], NOT_IN_CALENDAR, codes)
        return Placed(students, terms, courses, kept & (terms >= 0), old_id)

    def terms_near(self, first_day: int, last_day: int) -> list[int]:
        """The terms in which activity between two days can be placed."""
        return [
            term
            for term, (_, starts, results) in enumerate(self.terms)
            if starts - DAYS_BEFORE_TERM <= last_day and first_day <= results + DAYS_AFTER_TERM
        ]

    def refuse_if_mostly_skipped(self, origin: str, kind: str, may_miss_terms: bool = False) -> None:
        """Then the LMS and the registry do not share their ids or codes, and what matches is chance."""
        rows = self.rows - self.erased
        of_students = rows - self.skipped[NOBODY]
        if 2 * self.skipped[NOBODY] > rows:
            problem = (
                f"{self.skipped[NOBODY]:,} of its {rows:,} rows match no student. Load the students first, "
                "and export the college's own student id, not the LMS's user number."
            )
        elif 2 * self.skipped[UNKNOWN_COURSE] > of_students:
            problem = (
                f"{self.skipped[UNKNOWN_COURSE]:,} of its {rows:,} rows match no course of their term. "
                "Load the courses first, and export the same course codes as they have."
            )
        elif 2 * self.skipped[NO_TERM] > of_students and not may_miss_terms:
            problem = (
                f"{self.skipped[NO_TERM]:,} of its {rows:,} rows are dated outside every term. "
                "Check the dates, and load the terms first."
            )
        else:
            return
        raise ScorerError(f"No {kind} was loaded from {origin}: {problem}")

    def _skip(self, kept: np.ndarray, rows: np.ndarray, why: str) -> np.ndarray:
        self.skipped[why] += int((kept & rows).sum())
        return kept & ~rows

    def _students(self, sheet: Sheet, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        matched = self.roster.match(read_ids(sheet, name, may_be_empty=True))
        ids, students = matched.ids, self.roster.positions(matched.ids)
        # Students whose ids a spreadsheet has damaged must not pass for staff.
        strangers = pc.unique(ids.filter(matched.unknown).dictionary_decode()).to_pylist()
        lost = reformatted(strangers, self.numeric_ids) if strangers else {}
        if lost and len(lost) >= min(MANY_REFORMATTED, len(strangers)):
            problem = "is a stored id without its leading zeros. Export it as text."
            sheet.reject_values(ids, pc.is_in(ids.dictionary, pa.array(lost, pa.string())), name, problem)
        self.rows += len(sheet)
        self.erased += int(matched.erased.sum())
        return students, self._skip(~matched.erased, students < 0, NOBODY), matched.old_id

    def _is_unknown(self, courses: Cells, terms: np.ndarray) -> np.ndarray:
        """In a term with no course rows, every course is taken on trust."""
        unknown = np.zeros(len(terms), bool)
        for term in np.flatnonzero(np.bincount(terms + 1)) - 1 if self.offered else ():
            known = (
                self.offered.get(self.terms[term][0])
                if term >= 0
                else pa.concat_arrays([*self.offered.values()])
            )
            if known is not None:
                unknown |= (terms == term) & rows_with(
                    courses, pc.invert(pc.is_in(courses.dictionary, known))
                )
        return unknown

    def _nearest_terms(self, students: np.ndarray, courses: Cells, days: np.ndarray) -> np.ndarray:
        """Of terms with equal evidence, the nearest wins, and of those in progress the last to start."""
        best, least = np.full(len(days), -1), np.full(len(days), NONE - 1)
        for term in self.terms_near(days.min(), days.max()):
            _, starts, results = self.terms[term]
            rows = np.flatnonzero((days >= starts - DAYS_BEFORE_TERM) & (days <= results + DAYS_AFTER_TERM))
            evidence, ends = self._evidence(term, students[rows], courses.take(rows))
            # Between two terms, activity looks ahead.
            late = np.where(days[rows] > ends, DAYS_BEFORE_TERM + np.minimum(days[rows] - ends, 500), 0)
            cost = evidence + np.maximum(starts - days[rows], 0) + late
            nearer = cost <= least[rows]
            best[rows[nearer]], least[rows[nearer]] = term, cost[nearer]
        return best

    def _evidence(self, term: int, students: np.ndarray, courses: Cells) -> tuple[np.ndarray, np.ndarray]:
        """How strongly each row points to a term, and the day on which the student's part in it ends."""
        code, _, results = self.terms[term]
        if term not in self._enrolled:
            types = {"student_id": pa.string(), "course": pa.string(), "dropped_on": pa.date32()}
            self._enrolled[term] = copy_out(self.connection, query("loading.enrolled"), types, [code])
        enrolled, width = self._enrolled[term], len(courses.dictionary) + 1
        members = pc.index_in(enrolled["student_id"], self.roster.ids).to_numpy().astype(np.int64)
        taken = (
            members * width
            + pc.index_in(enrolled["course"], courses.dictionary).fill_null(width - 1).to_numpy()
        )
        asked = students.astype(np.int64) * width + courses.indices.fill_null(0).to_numpy()
        found = pc.index_in(pa.array(asked, mask=is_null(courses)), pa.array(taken))
        runs = rows_with(
            courses, pc.is_in(courses.dictionary, self.offered.get(code, pa.array([], pa.string())))
        )
        # A student's enrolment says nothing of a course that the term does not have.
        fits = runs | is_null(courses) | (code not in self.offered)
        evidence = np.select(
            [~is_null(found), fits & np.isin(students, members), runs],
            [TAKES_COURSE, ENROLLED, COURSE_RUNS],
            CALENDAR,
        )
        return evidence, enrolled["dropped_on"].cast(pa.int32()).take(found).fill_null(results).to_numpy()


def optional_code(sheet: Sheet, names: tuple[str, ...]) -> Cells:
    """Null where the cell is empty, or the sheet has no such column."""
    if names[0] not in sheet.columns:
        return encode(pa.nulls(len(sheet), pa.string()))
    return without_markers(read_joined(sheet, names, may_be_empty=True), NO_VALUE)


def only_rows(sheet: Sheet, kept: np.ndarray) -> Sheet:
    """The kept rows, with the faults found so far."""
    columns = {name: cells.filter(kept) for name, cells in sheet.columns.items()}
    return replace(sheet, columns=columns, lines=sheet.lines[kept])


def coursework_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Checks a sheet as coursework. A fault in a skipped row is no fault."""
    layout, registry = config.records.coursework, Registry(connection, config)
    placed = registry.place(sheet, layout)
    registry.refuse_if_mostly_skipped(sheet.origin, "coursework")
    sheet = only_rows(sheet, placed.kept)
    stored = [name for (name,) in connection.execute(query("loading.assignments"))]
    keys = {
        "student_id": Cells.from_arrays(placed.students[placed.kept], registry.roster.ids),
        "term_code": Cells.from_arrays(placed.terms[placed.kept], registry.term_codes),
        "course": placed.courses.filter(placed.kept),
        "assignment": one_case(sheet, layout.assignment[-1], read_joined(sheet, layout.assignment), stored),
    }
    by_header = read_days(sheet, [layout.due_on, layout.submitted_on, layout.graded_on], config)
    by_header |= read_marks(sheet, config)
    if layout.excused in sheet.columns:
        answers = {word: str(truth) for word, truth in YES_NO.items()}
        excused = choose(
            sheet, layout.excused, number_cells(sheet, layout.excused), answers, "is not yes or no."
        )
        by_header[layout.excused] = excused.dictionary_decode().cast(pa.bool_()).fill_null(False)
    rows = distinct_rows(
        sheet,
        list(keys.values()),
        by_header,
        "student, term, course and assignment",
        placed.old_id[placed.kept],
    )
    sheet.raise_faults()
    fields = ("due_on", "submitted_on", "graded_on", "score", "out_of", "weight", "excused")
    columns = {
        name: by_header[getattr(layout, name)] for name in fields if getattr(layout, name) in by_header
    }
    repeated, skipped = len(sheet) - len(rows), +registry.skipped
    undated = (
        ~is_null(columns["score"]) & is_null(columns["graded_on"])
        if {"score", "graded_on"} <= {*columns}
        else None
    )
    found = Rows(
        "coursework", keys, columns, rows, skipped=skipped, repeated=repeated, erased=registry.erased
    )
    return found if undated is None else replace(found, undated_scores=int(undated[rows].sum()))


def read_marks(sheet: Sheet, config: Config) -> dict[str, pa.Array]:
    layout = config.records.coursework
    names = [name for name in (layout.score, layout.out_of, layout.weight) if name in sheet.columns]
    cells = {name: number_cells(sheet, name, layout.unknown) for name in names}
    numbers = read_numbers(sheet, cells, config.records.decimal, "records.coursework.unknown")
    for name in names:
        numbers[name] = without_sentinels(numbers[name], layout.unknown)
        problem = "is negative. If it means that there is none, add it to records.coursework.unknown."
        sheet.reject(numbers[name].fill_null(0).to_numpy() < 0, name, problem, cells[name])
    if layout.out_of in numbers:
        # Work that is out of nothing has no mark.
        unmarked = pc.equal(numbers[layout.out_of], 0).fill_null(False)
        numbers[layout.score] = pc.if_else(unmarked, None, numbers[layout.score])
        numbers[layout.out_of] = pc.if_else(unmarked, None, numbers[layout.out_of]).fill_null(DEFAULT_OUT_OF)
    return numbers
