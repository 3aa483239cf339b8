"""One load, from a sheet to the database, in one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.progress import Progress, step
from scorer.records.loading import courses, duplicates, nominal, records, writing
from scorer.records.loading.activity import load_activity
from scorer.records.loading.attributes import unlabelled_codes
from scorer.records.loading.files import read_batches, read_file
from scorer.records.loading.ids import numbered_ids
from scorer.records.loading.layouts import kind_named, seldom_given, wanted_columns
from scorer.records.loading.lms import coursework_rows
from scorer.records.loading.merging import join_students
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.tables import FileOrFrame, sheet_of_table, table_of_frame
from scorer.records.loading.unchanged import changed_terms
from scorer.records.loading.writing import Rows
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.store.lock import lock_records, run_lock
from scorer.store.queries import query

CHECKS = {
    "terms": records.term_rows,
    "students": records.student_rows,
    "enrolments": records.enrolment_rows,
    "courses": courses.course_rows,
    "outcomes": records.outcome_rows,
    "advisers": records.adviser_rows,
    "coursework": coursework_rows,
}


@dataclass(frozen=True)
class Options:
    """How to load."""

    # Also remove the stored rows that the records no longer have.
    replace: bool = False
    from_source: bool = False
    # Where many new ids look like stored ones: move the students over, or take them for other people.
    carry_ids: bool = False
    new_students: bool = False
    progress: Progress = lambda _share: None


def load_records(
    connection: Connection,
    config: Config,
    kind: str,
    records: FileOrFrame,
    **options: Any,
) -> LoadReport:
    """Loads a DataFrame or a file, all or nothing. It takes `dry_run`, and the fields of `Options`."""
    kind = kind_named(config, kind)
    with step(f"Loading {kind}") as progress:
        if isinstance(records, pd.DataFrame):
            return load_table(
                connection, config, kind, records, "the DataFrame", progress=progress, **options
            )
        return load_file(connection, config, kind, Path(records), progress=progress, **options)


def load_file(
    connection: Connection, config: Config, kind: str, path: Path | str, **options: Any
) -> LoadReport:
    """Loads a file, with the options of `load_records`."""
    wanted = wanted_columns(config, kind)
    sheet = (read_batches if wanted.large else read_file)(Path(path), wanted, config.records.encoding)
    return load_alone(connection, config, kind, sheet, **options)


def load_table(
    connection: Connection,
    config: Config,
    kind: str,
    table: pd.DataFrame | pa.Table,
    origin: str,
    **options: Any,
) -> LoadReport:
    """Loads a table that is headed as its file would be. `origin` names it in messages."""
    if isinstance(table, pd.DataFrame):
        table = table_of_frame(table)
    sheet = sheet_of_table(table, wanted_columns(config, kind), origin)
    return load_alone(connection, config, kind, sheet, **options)


def read_table(config: Config, kind: str, path: Path | str) -> pd.DataFrame:
    """A file's rows as text, headed as the config names them, with the ids that `load_file` would give."""
    sheet = read_file(Path(path), wanted_columns(config, kind), config.records.encoding)
    if kind == "students" and config.records.students.student_id not in sheet.columns:
        sheet.columns[config.records.students.student_id] = numbered_ids(sheet)
    sheet.raise_faults()
    return pa.table({name: cells.dictionary_decode() for name, cells in sheet.columns.items()}).to_pandas()


def load_alone(
    connection: Connection,
    config: Config,
    kind: str,
    sheets: Sheet | Iterable[Sheet],
    dry_run: bool = False,
    **settings: Any,
) -> LoadReport:
    options = Options(**settings)
    if (options.carry_ids or options.new_students) and kind != "students":
        raise ScorerError("--carry-ids and --new-students are for the students' file. Load that first.")
    # Removing or moving a student does the same to their scores, which a run may be writing.
    moves_students = kind == "students" and (options.replace or options.carry_ids)
    with run_lock(connection) if moves_students else nullcontext(), loading(connection, config, dry_run):
        return load_sheet(connection, config, kind, sheets, options)


@contextmanager
def loading(connection: Connection, config: Config, dry_run: bool = False) -> Iterator[None]:
    """Other loads and erasures wait for this transaction, so what it checks stays true. Readers do not."""
    with connection.transaction(force_rollback=dry_run):
        lock_records(connection)
        connection.execute(query("loading.settings"))
        check_same_origin(connection, config.demo)
        yield


def load_sheet(
    connection: Connection, config: Config, kind: str, sheets: Sheet | Iterable[Sheet], options: Options
) -> LoadReport:
    """Loads a sheet inside `loading`. Activity may come as several, which are batches of one log."""
    batches = iter([sheets] if isinstance(sheets, Sheet) else sheets)
    sheet = next(batches)
    # An LMS has nothing to give in the holidays.
    may_be_empty = kind == "outcomes" or (options.from_source and kind in ("activity", "coursework"))
    if not len(sheet) and not sheet.fault_count and not may_be_empty:
        raise ScorerError(f"{sheet.origin} has a header and no rows.")
    if kind == "activity":
        log = chain([sheet], batches)
        report = load_activity(
            connection, config, log, options.replace, options.from_source, options.progress
        )
    else:
        report = load_rows(connection, config, kind, sheet, options)
    describe_columns(report, config, sheet)
    return report


def load_rows(
    connection: Connection, config: Config, kind: str, sheet: Sheet, options: Options
) -> LoadReport:
    implied, carried = [], 0
    if calendar := nominal.calendar_for(connection, config, kind, sheet):
        implied.append(load_sheet(connection, config, "terms", calendar, Options()))
    awards_in_years = bool(config.records.outcomes.years_to_award)
    check = nominal.award_rows if kind == "outcomes" and awards_in_years else CHECKS[kind]
    rows = check(connection, sheet, config)
    sheet.raise_faults()
    unlabelled = unlabelled_codes(rows.attributes or {}, config, sheet.origin)
    if kind == "students" and (carried := carry_ids_over(connection, config, rows, sheet, options)):
        # Only now can an erased student be known by their new id.
        rows = check(connection, sheet, config)

    report = write_rows(connection, config, rows, sheet, options)
    if kind == "students":
        report.duplicates = duplicates.note_duplicates(connection, rows)
        if awards_in_years:
            implied.append(
                load_sheet(connection, config, "outcomes", sheet, Options(from_source=options.from_source))
            )
    report.carried, report.unlabelled = carried, unlabelled
    report.implied += implied
    return report


def carry_ids_over(connection: Connection, config: Config, rows: Rows, sheet: Sheet, options: Options) -> int:
    """Refuses a students' file whose ids have been reformatted, unless told what to do with it."""
    if options.carry_ids and options.new_students:
        raise ScorerError("Give --carry-ids or --new-students, not both.")
    if options.new_students or config.records.students.student_id not in sheet.columns:
        return 0
    if not (found := duplicates.find_reformatting(connection, rows)):
        return 0
    if not (options.carry_ids and found.derived):
        raise found.refusal(sheet.origin, options.from_source)
    join_students(connection, config, found.old_ids, found.new_ids)
    return len(found.old_ids)


def write_rows(
    connection: Connection, config: Config, rows: Rows, sheet: Sheet, options: Options
) -> LoadReport:
    """Brings the table into line with the checked rows."""
    settings = (config.columns, records.stored_terms(connection)) if rows.table == "courses" else None
    with changed_terms(connection, rows, settings) as rest:
        if len(rows.chosen) and not len(rest.chosen):
            report = LoadReport(rows.table)
        elif rows.table in ("students", "enrolments", "coursework") and writing.are_all_new(connection, rest):
            report = writing.write_new(connection, rest, options.progress)
        else:
            writing.stage(connection, rest, options.progress)
            if rows.table == "courses":
                report = courses.write_courses(connection, config, rest, options.replace)
            else:
                scope = scope_of(config, rows.table, sheet, options)
                report = writing.write_staged(connection, rest, scope, options.replace)
    if options.from_source:
        # Its config has said whether to replace.
        report.lacking = 0
    unchanged = report.unchanged + len(rows.chosen) - len(rest.chosen)
    return replace(
        report,
        unchanged=unchanged,
        repeated=rows.repeated,
        erased=rows.erased,
        skipped=rows.skipped,
        undated_scores=rows.undated_scores,
    )


def scope_of(config: Config, kind: str, sheet: Sheet, options: Options) -> str:
    """The name of the condition that says which stored rows a sheet speaks for."""
    if kind == "outcomes" and options.from_source:
        return "outcomes_of_source"
    if kind == "outcomes" and config.records.outcomes.kind not in sheet.columns:
        return "outcomes_of_one_kind"
    return "whole_terms" if kind in ("enrolments", "coursework") else kind


def describe_columns(report: LoadReport, config: Config, sheet: Sheet) -> None:
    optional = [name for group in wanted_columns(config, report.kind).optional for name in group]
    outcomes = config.records.outcomes
    if report.kind == "outcomes" and outcomes.kind in optional and outcomes.kind not in sheet.columns:
        optional.remove(outcomes.kind)
        report.assumed_kind = outcomes.default_kind
    expected = {*sheet.columns, *seldom_given(config, report.kind)}
    report.absent = tuple(name for name in optional if name not in expected)
    report.ignored = sheet.ignored
    if not config.records.encoding and not (sheet.encoding or "utf").startswith("utf"):
        report.guessed_encoding = sheet.encoding
