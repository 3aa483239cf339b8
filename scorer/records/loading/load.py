"""One load, from a sheet to the database, in one transaction."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.progress import Progress, step
from scorer.records.loading import courses, nominal, records
from scorer.records.loading.activity import load_activity
from scorer.records.loading.files import read_batches, read_file
from scorer.records.loading.layouts import seldom_given, wanted_columns
from scorer.records.loading.lms import coursework_rows
from scorer.records.loading.removing import remove_others, remove_outcomes_of_source, remove_unassigned
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Sheet
from scorer.records.loading.tables import sheet_of_table
from scorer.records.loading.writing import Rows, are_of_new_terms, stage, write_new, write_staged
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.store.lock import run_lock

CHECKS = {
    "terms": records.term_rows,
    "students": records.student_rows,
    "enrolments": records.enrolment_rows,
    "courses": courses.course_rows,
    "outcomes": records.outcome_rows,
    "advisers": records.adviser_rows,
}


def load_records(
    connection: Connection,
    config: Config,
    kind: str,
    records: pd.DataFrame | str | os.PathLike[str],
    replace: bool = False,
    dry_run: bool = False,
) -> LoadReport:
    """Loads a DataFrame or a file, all or nothing."""
    kind = kind.casefold().replace("enrollments", "enrolments")
    with step(f"Loading {kind}") as progress:
        if isinstance(records, pd.DataFrame):
            return load_table(connection, config, kind, records, "the DataFrame", replace, dry_run)
        return load_file(connection, config, kind, Path(records), replace, dry_run, progress)


def load_file(
    connection: Connection,
    config: Config,
    kind: str,
    path: Path | str,
    replace: bool = False,
    dry_run: bool = False,
    progress: Progress = lambda _share: None,
) -> LoadReport:
    wanted = wanted_columns(config, kind)
    sheet = (read_batches if wanted.large else read_file)(Path(path), wanted, config.records.encoding)
    return _load_alone(connection, config, kind, sheet, replace, dry_run, progress)


def _load_alone(
    connection: Connection,
    config: Config,
    kind: str,
    sheet: Sheet | Iterable[Sheet],
    replace: bool,
    dry_run: bool,
    progress: Progress = lambda _share: None,
) -> LoadReport:
    # Removing a student removes their scores, which a run may be writing.
    no_run = run_lock(connection) if replace and kind == "students" else nullcontext()
    with no_run, loading(connection, config, dry_run):
        return load_sheet(connection, config, kind, sheet, replace, progress=progress)


def load_table(
    connection: Connection,
    config: Config,
    kind: str,
    table: pd.DataFrame | pa.Table,
    origin: str,
    replace: bool = False,
    dry_run: bool = False,
) -> LoadReport:
    """Loads a table that is headed as its file would be. `origin` names it in messages."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    sheet = sheet_of_table(table, wanted_columns(config, kind), origin)
    return _load_alone(connection, config, kind, sheet, replace, dry_run)


def read_table(config: Config, kind: str, path: Path | str) -> pd.DataFrame:
    """A file's rows as text, headed as the config names them, with the ids that `load_file` would give."""
    sheet = read_file(Path(path), wanted_columns(config, kind), config.records.encoding)
    if kind == "students" and config.records.students.student_id not in sheet.columns:
        sheet.columns[config.records.students.student_id] = records.numbered_ids(sheet)
    sheet.raise_faults()
    return pa.table({name: cells.dictionary_decode() for name, cells in sheet.columns.items()}).to_pandas()


@contextmanager
def loading(connection: Connection, config: Config, dry_run: bool = False) -> Iterator[None]:
    """Other loads and erasures wait for this transaction, so what it checks stays true. Readers do not."""
    with connection.transaction(force_rollback=dry_run):
        connection.execute("LOCK scorer.students IN SHARE ROW EXCLUSIVE MODE")
        connection.execute("SET LOCAL jit = off; SET LOCAL datestyle = ISO; SET LOCAL work_mem = '64MB'")
        check_same_origin(connection, config.demo)
        yield


def load_sheet(
    connection: Connection,
    config: Config,
    kind: str,
    sheet: Sheet | Iterable[Sheet],
    replace: bool = False,
    from_source: bool = False,
    progress: Progress = lambda _share: None,
) -> LoadReport:
    """Loads a sheet inside `loading`. Activity may come as several, which are batches of one log."""
    if kind == "activity" or not isinstance(sheet, Sheet):
        batches = iter([sheet] if isinstance(sheet, Sheet) else sheet)
        first = next(batches)
        report = load_activity(connection, config, chain([first], batches), replace, from_source, progress)
        report.ignored = first.ignored
        return report
    may_be_empty = kind == "outcomes" or (kind == "coursework" and from_source)
    if not len(sheet) and not sheet.fault_count and not may_be_empty:
        raise ScorerError(f"{sheet.origin} has a header and no rows.")
    implied = []
    if calendar := nominal.calendar_for(connection, config, kind, sheet):
        implied.append(load_sheet(connection, config, "terms", calendar))
    awards_in_years = bool(config.records.outcomes.years_to_award)
    if kind == "coursework":
        rows = coursework_rows(connection, sheet, config, from_source)
    else:
        check = nominal.award_rows if kind == "outcomes" and awards_in_years else CHECKS[kind]
        rows = check(connection, sheet, config)
    sheet.raise_faults()

    if kind == "enrolments" and are_of_new_terms(connection, rows):
        report = write_new(connection, rows, progress)
    else:
        stage(connection, rows, progress)
        report = write_changes(connection, config, rows, sheet, replace, from_source)
    if kind == "students" and awards_in_years:
        implied.append(load_sheet(connection, config, "outcomes", sheet, from_source=from_source))

    optional = [name for group in wanted_columns(config, kind).optional for name in group]
    outcomes = config.records.outcomes
    if kind == "outcomes" and outcomes.kind in optional and outcomes.kind not in sheet.columns:
        optional.remove(outcomes.kind)
        report.assumed_kind = outcomes.default_kind
    report.absent = tuple(name for name in optional if name not in {*sheet.columns, *seldom_given(config)})
    report.ignored = sheet.ignored
    if not config.records.encoding and not (sheet.encoding or "utf").startswith("utf"):
        report.guessed_encoding = sheet.encoding
    report.implied += implied
    return report


def write_changes(
    connection: Connection, config: Config, rows: Rows, sheet: Sheet, replace: bool, from_source: bool
) -> LoadReport:
    """Brings the table into line with the staged rows."""
    if rows.table == "courses":
        return courses.write_courses(connection, config, rows, replace)
    unassigned = remove_unassigned(connection) if rows.table == "advisers" else 0
    report = write_staged(connection, rows)
    report.unchanged, report.removed = report.unchanged - unassigned, unassigned
    if rows.table == "outcomes" and from_source:
        report.removed = remove_outcomes_of_source(connection, replace)
    elif replace:
        report.removed += remove_others(connection, config, rows.table, sheet)
    return report
