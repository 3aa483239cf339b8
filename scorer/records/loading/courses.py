"""Checks course rows, and rolls them up into columns of the enrolments."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.config import Config
from scorer.config.columns import Rollup
from scorer.config.records import Grade
from scorer.config.spelling import value_key
from scorer.errors import ScorerError
from scorer.records.loading.attributes import NO_VALUE, number_cells
from scorer.records.loading.categories import without_markers
from scorer.records.loading.keys import group_rows, read_joined, reject_conflicts
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.records import student_ids, term_codes
from scorer.records.loading.removing import IN_STAGED_TERMS, KEYS, remove
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Cells, Sheet, convert, is_null, recode
from scorer.records.loading.writing import Rows, add_new, create_stage, merge, write_staged
from scorer.store.connection import Connection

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
    "withdrawn": "sum((result = 'withdrawn')::int)",
    "incomplete": "sum((result = 'incomplete')::int) + sum((result IS NULL AND credits > 0)::int)",
}


def course_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.courses
    if not any(column.rollup for column in config.columns.values()):
        raise ScorerError("No column of the config has a `rollup`, so course rows would not be used.")
    ids, erased = student_ids(connection, sheet, layout.student_id, config)
    keys = {
        "student_id": ids,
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

    # A lab or a second major repeats a course. The row that counts is the graded one with the most credits.
    rows, firsts = group_rows(list(keys.values()), ties=[amounts <= 0, ~graded, -amounts, is_null(cells)])
    uncounted = np.zeros(len(sheet), bool)
    uncounted[firsts] = is_null(cells)[firsts]
    sheet.reject(uncounted, layout.credits, "is empty. Write 0 for a course with no credits.")
    rivals = (rows != firsts) & graded[rows] & (amounts[rows] > 0)
    if rivals.any():
        meanings = pc.binary_join_element_wise(
            columns["result"].dictionary_decode(), columns["points"].cast(pa.string()).fill_null(""), " "
        )
        mend = "If these are two courses, add the column that tells them apart to records.courses.course."
        subject = "student, term and course"
        reject_conflicts(sheet, rows[rivals], firsts[rivals], {layout.grade: meanings}, subject, mend)
    return Rows("courses", keys, columns, rows[rows == firsts]).without(erased)


def read_grades(sheet: Sheet, config: Config) -> dict[str, pa.Array]:
    layout = config.records.courses
    by_key = {value_key(spelling): grade for spelling, grade in layout.grades.items()}
    cells = without_markers(sheet.columns[layout.grade], NO_VALUE)
    grades = [by_key.get(value_key(text)) for text in cells.dictionary.to_pylist()]
    meanings = {
        "result": recode(cells, [grade and grade.result for grade in grades]),
        "points": pa.array([grade and grade.points for grade in grades], pa.float64()).take(cells.indices),
    }
    if layout.pass_mark is None:
        problem = "is not in the grade map. Add it to records.courses.grades."
        sheet.reject_values(cells, [grade is None for grade in grades], layout.grade, problem)
        return meanings
    return with_marks(sheet, config, cells, grades, meanings)


def with_marks(
    sheet: Sheet, config: Config, cells: Cells, grades: list[Grade | None], meanings: dict[str, pa.Array]
) -> dict[str, pa.Array]:
    """Reads as a mark each grade that the map lacks."""
    name = config.records.courses.grade
    texts = cells.dictionary.to_pylist()
    unmapped = recode(cells, [None if grade else text for grade, text in zip(grades, texts, strict=True)])
    marks = read_numbers(sheet, {name: unmapped}, config.records.decimal, "records.courses.grades")[name]
    results = pc.if_else(pc.greater_equal(marks, config.records.courses.pass_mark), "passed", "failed")
    return {
        "result": pc.coalesce(meanings["result"].dictionary_decode(), results).dictionary_encode(),
        "points": pc.coalesce(meanings["points"], marks),
    }


def write_courses(connection: Connection, config: Config, rows: Rows, replace: bool) -> LoadReport:
    """Rolls up from the stored rows, so that a file of a few corrections leaves whole totals."""
    connection.execute(
        """
        DROP TABLE IF EXISTS pg_temp.touched;
        CREATE TEMPORARY TABLE touched ON COMMIT DROP AS
            SELECT DISTINCT student_id, term_code FROM pg_temp.staged;
        ANALYZE pg_temp.touched
        """
    )
    enrolments = LoadReport("enrolments")
    enrolments.added = add_new(connection, "enrolments", TOUCHED, KEYS["enrolments"], [])
    report = write_staged(connection, rows)
    if replace:
        widen_to_whole_terms(connection)
        report.removed = remove(connection, "courses", IN_STAGED_TERMS)
        enrolments.removed = remove_emptied_enrolments(connection, config)
    touched, changed = roll_up(connection, config)
    enrolments.changed, enrolments.unchanged = changed - enrolments.added, touched - changed
    report.implied.append(enrolments)
    return report


def widen_to_whole_terms(connection: Connection) -> None:
    others = sql.SQL(
        """
        INSERT INTO pg_temp.touched
        SELECT student_id, term_code FROM scorer.courses WHERE {}
        EXCEPT SELECT student_id, term_code FROM pg_temp.touched
        """
    )
    connection.execute(others.format(IN_STAGED_TERMS))


def remove_emptied_enrolments(connection: Connection, config: Config) -> int:
    """An enrolment goes with its last course, unless enrolments have a file of their own."""
    if not all(column.rollup for column in config.columns_of("enrolments").values()):
        return 0
    return connection.execute(
        """
        DELETE FROM scorer.enrolments AS stored USING pg_temp.touched
        WHERE (stored.student_id, stored.term_code) = (touched.student_id, touched.term_code)
          AND NOT EXISTS (
            SELECT FROM scorer.courses WHERE (student_id, term_code) = (stored.student_id, stored.term_code)
          )
        """
    ).rowcount


def roll_up(connection: Connection, config: Config) -> tuple[int, int]:
    """How many enrolments were rolled up, and how many of them changed."""
    columns = config.columns_of("enrolments")
    measures = sql.SQL(", ").join(
        sql.SQL("{}::text, {}").format(name, sql.SQL(MEASURES[column.rollup]))
        for name, column in columns.items()
        if column.rollup
    )
    totals = sql.SQL(
        """
        SELECT student_id, term_code, jsonb_strip_nulls(jsonb_build_object({})) AS attributes
        FROM pg_temp.touched
        JOIN scorer.enrolments USING (student_id, term_code)
        LEFT JOIN (SELECT * FROM scorer.courses WHERE result IS DISTINCT FROM 'audit') AS taken
            USING (student_id, term_code)
        GROUP BY student_id, term_code
        """
    )
    touched = create_stage(connection, totals.format(measures))
    kept = tuple(name for name, column in columns.items() if not column.rollup)
    return touched, merge(connection, "enrolments", KEYS["enrolments"], ["attributes"], kept)[1]
