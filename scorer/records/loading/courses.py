"""Checks course rows, and rolls them up into columns of the enrolments."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.config import Config
from scorer.config.columns import Rollup
from scorer.config.records import Grade
from scorer.config.spelling import value_key
from scorer.config.target import TERM_START
from scorer.records.calendar import day_numbers
from scorer.records.loading.attributes import NO_VALUE, number_cells
from scorer.records.loading.categories import YES_NO, without_markers
from scorer.records.loading.days import read_days
from scorer.records.loading.ids import student_ids
from scorer.records.loading.keys import group_rows, read_joined, reject_conflicts
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.records import term_codes
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Cells, Sheet, convert, is_null, recode, rows_with
from scorer.records.loading.writing import STAGED, Rows, add_new, create_stage, merge, write_staged
from scorer.store.bulk import copy_in
from scorer.store.connection import Connection
from scorer.store.queries import query

DATES = ("added_on", "dropped_on")
ENROLMENT = ["student_id", "term_code"]
TOUCHED = sql.Identifier("pg_temp", "touched")

# Audited courses are left out of every measure. Those of results are NULL until some grade is posted, and a
# grade that is still awaited after that counts as incomplete.
MEASURES: dict[Rollup, str] = {
    "courses": "count(course)",
    "credits_attempted": "coalesce(sum(credits), 0)",
    "credits_earned": "sum(credits * (result = 'passed')::int)",
    "gpa": "round(sum(credits * points) / nullif(sum(credits) FILTER (WHERE points IS NOT NULL), 0), 4)",
    "passed": "sum((result = 'passed')::int)",
    "failed": "sum((result = 'failed')::int)",
    "withdrawn": "sum((result = 'withdrawn')::int) + sum((result IS NULL AND dropped_on IS NOT NULL)::int)",
    "incomplete": "sum((result = 'incomplete')::int) "
    "+ sum((result IS NULL AND dropped_on IS NULL AND credits > 0)::int)",
}
# A course that was added during the term is no part of what was known at its start.
AT_START = "FILTER (WHERE added_on IS NULL OR added_on <= starts_on)"
MEASURES_AT_START: dict[Rollup, str] = {
    "courses": f"count(course) {AT_START}",
    "credits_attempted": f"coalesce(sum(credits) {AT_START}, 0)",
}
# Grades whose meaning is not in doubt. E is not among them: it passes in Europe, and fails in the US.
PLAIN_GRADES = {
    spelling: Grade.model_validate({"result": result})
    for result, spellings in {
        "passed": "A+,A,A-,B+,B,B-,C+,C,C-,D+,D,D-,P,S,CR,Pass,Passed,Merit,Distinction,Satisfactory",
        "failed": "F,U,NC,NP,Fail,Failed,Not passed,not_passed,Unsatisfactory",
        "withdrawn": "W,WD,WF,WP,Withdrawn,Withdrew,Withdraw,Withdrawal,Dropped",
        "incomplete": "I,INC,Incomplete",
        "audit": "AU,Audit",
    }.items()
    for spelling in spellings.split(",")
}
NOT_YET_GRADED = ("IP", "In progress")


def course_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Checks a sheet as courses."""
    layout = config.records.courses
    rows_given = len(sheet)
    if layout.elsewhere in sheet.columns:
        sheet.drop(terms_elsewhere(sheet, layout.course, layout.elsewhere))
    who = student_ids(connection, sheet, layout.student_id, config)
    keys = {
        "student_id": who.ids,
        "term_code": term_codes(connection, sheet, layout.term_code),
        "course": convert(read_joined(sheet, layout.course), str.upper),
    }
    cells = number_cells(sheet, layout.credits)
    numbers = read_numbers(sheet, {layout.credits: cells}, config.records.decimal)
    credits = numbers[layout.credits].fill_null(0)
    amounts = credits.to_numpy()
    sheet.reject(amounts < 0, layout.credits, "is negative.", cells)
    columns = {"credits": credits}
    if layout.grade in sheet.columns:
        columns |= read_grades(sheet, config)
    graded = ~is_null(columns["result"]) if "result" in columns else np.zeros(len(sheet), bool)

    dates = read_days(sheet, [layout.added_on, layout.dropped_on], config)
    columns |= {name: dates[getattr(layout, name)] for name in DATES if getattr(layout, name) in dates}
    added, dropped = (
        day_numbers(columns.get(name, pa.nulls(len(sheet), pa.date32())), missing=0) for name in DATES
    )

    # A lab, a second major or a change of section repeats a course. The row that counts has credits, was not
    # dropped and is graded. Of several such, it has the most credits.
    ties = [who.old_id, amounts <= 0, dropped != 0, ~graded, -amounts, is_null(cells), -dropped, added]
    rows, firsts = group_rows(list(keys.values()), ties)
    if "added_on" in columns:
        # The student has been in the course since the first of its rows.
        since = np.full(len(sheet), np.iinfo(np.int32).max, np.int32)
        np.minimum.at(since, firsts, added[rows])
        columns["added_on"] = pa.array(
            since, pa.date32(), mask=(since == 0) | (since == np.iinfo(np.int32).max)
        )
    uncounted = np.zeros(len(sheet), bool)
    uncounted[firsts] = is_null(cells)[firsts]
    sheet.reject(uncounted, layout.credits, "is empty. Write 0 for a course with no credits.")
    rivals = (
        (rows != firsts)
        & (who.old_id[rows] == who.old_id[firsts])
        & graded[rows]
        & (amounts[rows] > 0)
        & ((dropped[rows] != 0) == (dropped[firsts] != 0))
    )
    if rivals.any():
        meanings = pc.binary_join_element_wise(
            columns["result"].dictionary_decode(), columns["points"].cast(pa.string()).fill_null(""), " "
        )
        mend = "If these are two courses, add the column that tells them apart to records.courses.course."
        subject = "student, term and course"
        reject_conflicts(sheet, rows[rivals], firsts[rivals], {layout.grade: meanings}, subject, mend)
    skipped = {"at other colleges": rows_given - len(sheet)}
    return Rows("courses", keys, columns, rows[rows == firsts], skipped=skipped).without(who.erased)


def terms_elsewhere(sheet: Sheet, course: tuple[str, ...], flag: str) -> np.ndarray:
    """The rows that name no course, and say that the student was at another college."""
    answers = sheet.columns[flag]
    yes = pa.array(
        [YES_NO.get(value_key(text), False) for text in answers.dictionary.to_pylist()], pa.bool_()
    )
    blank = [is_null(number_cells(sheet, name, ("UK",))) for name in course]
    return np.all([rows_with(answers, yes), *blank], axis=0)


def read_grades(sheet: Sheet, config: Config) -> dict[str, pa.Array]:
    layout = config.records.courses
    plain = not layout.grades and layout.pass_mark is None
    by_key = {
        value_key(spelling): grade for spelling, grade in (PLAIN_GRADES if plain else layout.grades).items()
    }
    cells = without_markers(sheet.columns[layout.grade], NO_VALUE + (NOT_YET_GRADED if plain else ()))
    grades = [by_key.get(value_key(text)) for text in cells.dictionary.to_pylist()]
    meanings = {
        "result": recode(cells, [grade and grade.result for grade in grades]),
        "points": pa.array([grade and grade.points for grade in grades], pa.float64()).take(cells.indices),
    }
    if layout.pass_mark is None:
        problem = "is not in the grade map. Add it to records.courses.grades."
        if plain:
            problem = (
                "has no certain meaning. Set records.courses.grades, or for marks records.courses.pass_mark."
            )
        sheet.reject_values(cells, [grade is None for grade in grades], layout.grade, problem)
        return meanings
    return with_marks(sheet, config, cells, grades, meanings)


def with_marks(
    sheet: Sheet, config: Config, cells: Cells, grades: list[Grade | None], meanings: dict[str, pa.Array]
) -> dict[str, pa.Array]:
    """Reads as a mark each grade that the map lacks."""
    layout = config.records.courses
    name = layout.grade
    texts = cells.dictionary.to_pylist()
    unmapped = recode(cells, [None if grade else text for grade, text in zip(grades, texts, strict=True)])
    marks = read_numbers(sheet, {name: unmapped}, config.records.decimal, "records.courses.grades")[name]
    if layout.lower_is_better:
        # Exports write 0 where there is no mark, and it would pass.
        problem = "is no mark on a scale where lower is better. Say what it means in records.courses.grades."
        sheet.reject(marks.fill_null(1).to_numpy() <= 0, name, problem, cells)
    passes = pc.less_equal if layout.lower_is_better else pc.greater_equal
    results = pc.if_else(passes(marks, layout.pass_mark), "passed", "failed")
    return {
        "result": pc.coalesce(meanings["result"].dictionary_decode(), results).dictionary_encode(),
        "points": pc.coalesce(meanings["points"], marks),
    }


def write_courses(connection: Connection, config: Config, rows: Rows, replace: bool) -> LoadReport:
    """Rolls up from the stored rows, so that a file of a few corrections leaves whole totals."""
    connection.execute(query("loading.touch_staged"))
    enrolments = LoadReport("enrolments")
    enrolments.added = add_new(connection, "enrolments", TOUCHED, ENROLMENT, [])
    if replace:
        connection.execute(query("loading.touch_whole_terms"))
    report = write_staged(connection, rows, "whole_terms", replace)
    # An enrolment goes with its last course, unless enrolments may have a file of their own.
    if replace and {bool(column.rollup) for column in config.columns_of("enrolments").values()} == {True}:
        enrolments.removed = connection.execute(query("loading.remove_emptied_enrolments")).rowcount
    touched, changed = roll_up(connection, config)
    enrolments.changed, enrolments.unchanged = max(changed - enrolments.added, 0), touched - changed
    if touched or enrolments.written:
        report.implied.append(enrolments)
    return report


def roll_up_again(connection: Connection, config: Config, enrolments: list[tuple[str, str]]) -> None:
    """Brings the totals of some enrolments, given by student and term, into line with their courses."""
    create_stage(connection, sql.SQL("SELECT student_id, term_code FROM scorer.enrolments LIMIT 0"))
    copy_in(connection, STAGED, pa.table([*map(list, zip(*enrolments, strict=True))], names=ENROLMENT))
    connection.execute(query("loading.touch_staged"))
    roll_up(connection, config)


def roll_up(connection: Connection, config: Config) -> tuple[int, int]:
    """How many enrolments were rolled up, and how many of them changed."""
    columns = config.columns_of("enrolments")
    formulas = {
        name: (MEASURES_AT_START if config.is_known(name, TERM_START) else MEASURES)[column.rollup]
        for name, column in columns.items()
        if column.rollup
    }
    if not formulas:
        return 0, 0
    measures = sql.SQL(", ").join(
        sql.SQL("{}::text, {}").format(name, sql.SQL(each)) for name, each in formulas.items()
    )
    touched = create_stage(connection, query("loading.course_totals").format(measures=measures))
    kept = tuple(name for name, column in columns.items() if not column.rollup)
    return touched, merge(connection, "enrolments", ENROLMENT, ["attributes"], kept)[1]
