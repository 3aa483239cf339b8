"""Checks a sheet as terms, students, enrolments, outcomes or advisers, and gives the rows to write."""

from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.config import Config
from scorer.config.records import OutcomeKind, TermsLayout
from scorer.config.spelling import value_key
from scorer.config.target import RecordedSettings
from scorer.records.loading.attributes import NO_NUMBER, number_cells, read_attributes, read_text
from scorer.records.loading.categories import YES_NO, choose, one_spelling, without_markers
from scorer.records.loading.dates import read_dates
from scorer.records.loading.days import read_days
from scorer.records.loading.ids import student_ids
from scorer.records.loading.keys import distinct_rows, match_stored, one_case, read_joined, require
from scorer.records.loading.numbers import read_numbers
from scorer.records.loading.sheet import Cells, Fault, Sheet, convert, encode, recode, rows_with
from scorer.records.loading.writing import Rows
from scorer.store.connection import Connection
from scorer.store.queries import query

NOT_IN_CALENDAR = "is not in the calendar. Add the term to the terms file, and load that first."
# Banner's terms for the beginning and the end of time.
PLACEHOLDER_TERMS = ("000000", "999999")
OUTCOME_KINDS: dict[str, str] = {kind: kind for kind in get_args(OutcomeKind)}
CHOOSE_MAIN_ROW = 'Keep one of them, or say which counts, as in records.{}.main_row = {{ COLUMN = "VALUE" }}.'


def stored_terms(connection: Connection) -> dict[str, tuple[date, bool]]:
    """When each term starts, and whether it is required."""
    return {
        code: (starts_on, required)
        for code, starts_on, required in connection.execute(query("loading.terms"))
    }


def term_codes(connection: Connection, sheet: Sheet, names: tuple[str, ...]) -> Cells:
    """Each row's term, as the calendar spells it."""
    codes = read_joined(sheet, names)
    return match_stored(sheet, names[-1], codes, stored_terms(connection), NOT_IN_CALENDAR)


def preferences(sheet: Sheet, main_row: Mapping[str, tuple[str, ...]]) -> list[np.ndarray]:
    """For each column that says which row is the main one, each row's place among its choices."""
    places = []
    for name, choices in main_row.items():
        if name in sheet.columns:
            cells, keys = sheet.columns[name], pa.array(map(value_key, choices), pa.string())
            found = pc.index_in(pa.array(map(value_key, cells.dictionary.to_pylist()), pa.string()), keys)
            places.append(found.take(cells.indices).fill_null(len(choices)).to_numpy())
    return places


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
    """Checks a sheet as the calendar."""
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
    """Each student's class or mark, or a null for a current student."""
    name = target.column
    failed = [value_key(text) == "#n/a" for text in sheet.columns[name].dictionary.to_pylist()]
    problem = "is a lookup that failed. Mend it, or leave the cell empty if the student is current."
    sheet.reject_values(sheet.columns[name], failed, name, problem)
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
    """Checks a sheet as students."""
    layout = config.records.students
    who = student_ids(connection, sheet, layout.student_id, config, may_be_new=True)
    values = read_attributes(connection, sheet, config, "students")
    own, headers = list(values), {}
    if layout.name in sheet.columns:
        values[layout.name], headers["name"] = read_text(sheet, layout.name), layout.name
    if (recorded := config.recorded) and recorded.column in sheet.columns:
        values[recorded.column], headers["outcome"] = (
            recorded_outcomes(sheet, config, recorded),
            recorded.column,
        )
    main, mend = preferences(sheet, layout.main_row), CHOOSE_MAIN_ROW.format("students")
    rows = distinct_rows(sheet, [who.ids], values, "student", who.old_id, main, mend)
    columns = {name: values[header] for name, header in headers.items()}
    if layout.name is None:
        columns["name"] = pa.nulls(len(sheet), pa.string())
    identifiers = {
        f"[{name}]": convert(number_cells(sheet, name), str.casefold, r"\pL")
        for name in layout.identifiers
        if name in sheet.columns
    }
    attributes = {name: values[name] for name in own}
    kept = tuple(name for name in config.columns_of("students") if name not in own)
    keys = {"student_id": who.ids}
    return Rows("students", keys, columns, rows, attributes, kept, identifiers=identifiers).without(
        who.erased
    )


def enrolment_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Checks a sheet as enrolments."""
    layout = config.records.enrolments
    who = student_ids(connection, sheet, layout.student_id, config)
    keys = {"student_id": who.ids, "term_code": term_codes(connection, sheet, layout.term_code)}
    own = read_attributes(connection, sheet, config, "enrolments")
    dated = {} if layout.registered_on in own else read_days(sheet, [layout.registered_on], config)
    values = own | dated
    main, mend = preferences(sheet, layout.main_row), CHOOSE_MAIN_ROW.format("enrolments")
    rows = distinct_rows(sheet, list(keys.values()), values, "student and term", who.old_id, main, mend)
    columns = {"registered_on": values[layout.registered_on]} if dated else {}
    kept = tuple(name for name in config.columns_of("enrolments") if name not in own)
    return Rows("enrolments", keys, columns, rows, {name: values[name] for name in own}, kept).without(
        who.erased
    )


def outcome_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Checks a sheet as outcomes."""
    layout = config.records.outcomes
    who = student_ids(connection, sheet, layout.student_id, config)
    terms = term_codes(connection, sheet, layout.term_code)
    if layout.kind in sheet.columns:
        problem = f"is not one of {', '.join(OUTCOME_KINDS)}. Say what it means in records.outcomes.kinds."
        kinds = choose(sheet, layout.kind, require(sheet, layout.kind), OUTCOME_KINDS | layout.kinds, problem)
    else:
        kinds = encode(pa.repeat(layout.default_kind, len(sheet)))
    keys = {"student_id": who.ids, "term_code": terms, "kind": kinds}
    values = read_days(sheet, [layout.known_on], config)
    rows = distinct_rows(sheet, list(keys.values()), values, "student, term and kind", who.old_id)
    columns = {"known_on": values[layout.known_on]} if values else {}
    return Rows("outcomes", keys, columns, rows).without(who.erased)


def adviser_rows(connection: Connection, sheet: Sheet, config: Config) -> Rows:
    """Checks a sheet as advisers, who take the spelling of their database login."""
    layout = config.records.advisers
    who = student_ids(connection, sheet, layout.student_id, config)
    logins = [login for (login,) in connection.execute("SELECT rolname FROM pg_roles")]
    by_key = {value_key(login): login for login in logins}
    advisers = convert(
        read_text(sheet, layout.adviser),
        lambda name: name if name in logins else by_key.get(value_key(name), name),
    )
    values = {layout.adviser: one_case(sheet, layout.adviser, advisers, logins)}
    rows = distinct_rows(sheet, [who.ids], values, "student", who.old_id)
    return Rows("advisers", {"student_id": who.ids}, {"adviser": values[layout.adviser]}, rows).without(
        who.erased
    )
