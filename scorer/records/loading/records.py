"""Checks a sheet as terms, students, enrolments, outcomes or advisers, and gives the rows to write."""

from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.records import OutcomeKind, TermsLayout
from scorer.config.spelling import value_key
from scorer.config.target import RecordedSettings
from scorer.records.loading.attributes import NO_NUMBER, number_cells, read_attributes, read_text
from scorer.records.loading.categories import YES_NO, choose, one_spelling, reformatted, without_markers
from scorer.records.loading.dates import read_dates
from scorer.records.loading.days import read_days
from scorer.records.loading.ids import Roster
from scorer.records.loading.keys import distinct_rows, match_stored, one_case, read_ids, read_joined, require
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.sheet import Cells, Fault, Sheet, encode, recode, rows_with
from scorer.records.loading.stored import stored_ids, stored_terms
from scorer.records.loading.writing import Rows
from scorer.store.connection import Connection

MANY_REFORMATTED = 5
NOT_IN_CALENDAR = "is not in the calendar. Add the term to the terms file, and load that first."
FILE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
# Banner's terms for the beginning and the end of time.
PLACEHOLDER_TERMS = ("000000", "999999")
OUTCOME_KINDS: dict[str, str] = {kind: kind for kind in get_args(OutcomeKind)}


def numbered_ids(sheet: Sheet) -> Cells:
    """The same for every format of a file, and whatever titles and empty rows it has."""
    reject_notes(sheet)
    name = PurePath(PurePath(sheet.origin).name)
    while name.suffix.lower() in FILE_SUFFIXES:
        name = PurePath(name.stem)
    return encode(pa.array([f"{name}-{row}" for row in range(1, len(sheet) + 1)], pa.string()))


def reject_notes(sheet: Sheet) -> None:
    """With no id to miss, a row of notes or units would pass for a student, and shift the ids below it."""
    filled = np.zeros(len(sheet), int)
    for cells in sheet.columns.values():
        filled += rows_with(cells, pc.match_substring_regex(cells.dictionary, r"[\pL\pN]"))
    fewest = np.quantile(filled, 0.05, method="higher") if len(sheet) else 0
    sheet.reject(4 * filled < fewest, None, "has too few values to be a student. Remove it, or add ids.")


def student_ids(
    connection: Connection, sheet: Sheet, name: str, config: Config, may_be_new: bool = False
) -> tuple[Cells, np.ndarray]:
    """Each row's id, and whether its student was erased."""
    ids = read_ids(sheet, name, config) if name in sheet.columns else numbered_ids(sheet)
    # Among students, ids that differ in case are told apart, since nothing shows that they are one.
    matched = Roster(connection).match(ids, any_case=not may_be_new)
    if may_be_new:
        reject_reformatted(connection, sheet, name, ids)
    else:
        problem = "is not among the students. Load the students first, and check for lost leading zeros."
        sheet.reject(matched.unknown, name, problem, matched.ids)
    return matched.ids, matched.erased


def reject_reformatted(connection: Connection, sheet: Sheet, name: str, ids: Cells) -> None:
    """A few ids may be others without their zeros. Many mean a damaged file, and each student twice."""
    codes = ids.dictionary.to_pylist()
    lost = reformatted(codes, stored_ids(connection))
    if len(lost) >= MANY_REFORMATTED:
        problem = "is a stored id without its leading zeros, or with thousands marks. Export it as text."
        sheet.reject_values(ids, [code in lost for code in codes], name, problem)


def term_codes(connection: Connection, sheet: Sheet, names: tuple[str, ...]) -> Cells:
    return match_stored(
        sheet, names[-1], read_joined(sheet, names), stored_terms(connection), NOT_IN_CALENDAR
    )


def required_by_code(sheet: Sheet, codes: Cells, layout: TermsLayout) -> Cells:
    """Yes or no for each term, from the most exact of the patterns that fit its code."""
    patterns = sorted(layout.required_codes, key=lambda pattern: ("*" in pattern, -len(pattern)))

    def answer(code: str) -> bool | None:
        fitting = (
            each for each in patterns if fnmatchcase(code.casefold(), each.casefold().replace("[", "[[]"))
        )
        return next((layout.required_codes[each] for each in fitting), None)

    answers = list(map(answer, codes.dictionary.to_pylist()))
    problem = "fits none of records.terms.required_codes. Add it there, as true or false."
    sheet.reject_values(codes, [each is None for each in answers], layout.term_code[-1], problem)
    return recode(codes, ["yes" if each else "no" for each in answers])


def term_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.terms
    stored = stored_terms(connection)
    if layout.required_codes:
        cells = sheet.columns[layout.term_code[0]]
        sheet.drop(rows_with(cells, pc.is_in(cells.dictionary, pa.array(PLACEHOLDER_TERMS))))
    codes = one_case(sheet, layout.term_code[-1], read_joined(sheet, layout.term_code), stored)
    if layout.required not in sheet.columns:
        sheet.columns[layout.required] = required_by_code(sheet, codes, layout)
    require(sheet, layout.starts_on)
    require(sheet, layout.results_on)
    starts, results = read_dates(sheet, [layout.starts_on, layout.results_on], config.records.date_order)
    backwards = pc.less_equal(results, starts).fill_null(False).to_numpy(zero_copy_only=False)
    sheet.reject(backwards, layout.results_on, f'is not after "{layout.starts_on}".')
    answers = {word: str(truth).lower() for word, truth in YES_NO.items()}
    required = choose(sheet, layout.required, require(sheet, layout.required), answers, "is not yes or no.")
    values = {layout.starts_on: starts, layout.results_on: results, layout.required: required}
    rows = distinct_rows(sheet, [codes], values, "term")

    # Dates give the order of terms, so two required ones cannot start together.
    in_file = set(codes.dictionary.to_pylist())
    starting = {day: code for code, (day, needed) in stored.items() if needed and code not in in_file}
    for row in np.sort(rows):
        day = starts[row].as_py()
        if day and required[row].as_py() == "true":
            other = starting.setdefault(day, codes[row].as_py())
            if other != codes[row].as_py():
                problem = f"is also when term {other} starts. Only one of the two can be required."
                sheet.note([Fault(sheet.lines[row], layout.starts_on, problem)], 1)
    columns = {"starts_on": starts, "results_on": results, "required": required}
    return Rows("terms", {"term_code": codes}, columns, rows, repeated=len(sheet) - len(rows))


def recorded_outcomes(sheet: Sheet, config: Config, target: RecordedSettings) -> Cells:
    name = target.column
    if target.cuts:
        marks = read_numbers(sheet, {name: number_cells(sheet, name)}, config.records.decimal)[name]
        return encode(marks.cast(pa.string()))
    classes = set(map(value_key, target.classes))
    markers = [marker for marker in NO_NUMBER if value_key(marker) not in classes]
    cells = one_spelling(without_markers(sheet.columns[name], markers), target.classes)
    problem = (
        f"is not one of target.classes ({', '.join(target.classes)}). A current student's is left empty."
    )
    return choose(sheet, name, cells, {each: each for each in target.classes}, problem)


def student_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.students
    ids, erased = student_ids(connection, sheet, layout.student_id, config, may_be_new=True)
    attributes = read_attributes(connection, sheet, config, "students")
    columns, by_header = {}, dict(attributes)
    if layout.name in sheet.columns:
        columns["name"] = by_header[layout.name] = read_text(sheet, layout.name)
    elif layout.name is None:
        columns["name"] = pa.nulls(len(sheet), pa.string())
    if (recorded := config.recorded) and recorded.column in sheet.columns:
        columns["outcome"] = by_header[recorded.column] = recorded_outcomes(sheet, config, recorded)
    rows = distinct_rows(sheet, [ids], by_header, "student")
    kept = tuple(name for name in config.columns_of("students") if name not in attributes)
    return Rows("students", {"student_id": ids}, columns, rows, attributes, kept).without(erased)


def enrolment_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.enrolments
    ids, erased = student_ids(connection, sheet, layout.student_id, config)
    keys = {"student_id": ids, "term_code": term_codes(connection, sheet, layout.term_code)}
    attributes = read_attributes(connection, sheet, config, "enrolments")
    dates = read_days(sheet, [layout.registered_on], config)
    columns = {"registered_on": dates[layout.registered_on]} if dates else {}
    rows = distinct_rows(sheet, list(keys.values()), attributes | dates, "student and term")
    kept = tuple(name for name in config.columns_of("enrolments") if name not in attributes)
    return Rows("enrolments", keys, columns, rows, attributes, kept).without(erased)


def outcome_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.outcomes
    ids, erased = student_ids(connection, sheet, layout.student_id, config)
    terms = term_codes(connection, sheet, layout.term_code)
    if layout.kind in sheet.columns:
        problem = f"is not one of {', '.join(OUTCOME_KINDS)}. Say what it means in records.outcomes.kinds."
        kinds = choose(sheet, layout.kind, require(sheet, layout.kind), OUTCOME_KINDS | layout.kinds, problem)
    else:
        kinds = encode(pa.repeat(layout.default_kind, len(sheet)))
    keys = {"student_id": ids, "term_code": terms, "kind": kinds}
    columns, by_header = {}, {}
    if layout.known_on in sheet.columns:
        sheet.columns[layout.known_on] = number_cells(sheet, layout.known_on, ("NaT",))
        (days,) = read_dates(sheet, [layout.known_on], config.records.date_order)
        columns["known_on"] = by_header[layout.known_on] = days
    rows = distinct_rows(sheet, list(keys.values()), by_header, "student, term and kind")
    return Rows("outcomes", keys, columns, rows).without(erased)


def adviser_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    layout = config.records.advisers
    ids, erased = student_ids(connection, sheet, layout.student_id, config)
    logins = [login for (login,) in connection.execute("SELECT rolname FROM pg_roles")]
    advisers = one_case(sheet, layout.adviser, read_text(sheet, layout.adviser), logins)
    rows = distinct_rows(sheet, [ids], {layout.adviser: advisers}, "student")
    return Rows("advisers", {"student_id": ids}, {"adviser": advisers}, rows).without(erased)
