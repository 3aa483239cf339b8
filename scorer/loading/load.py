"""One load, from a sheet to the database, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer.config import Config
from scorer.database.connection import Connection
from scorer.database.demo import check_same_origin
from scorer.errors import ScorerError
from scorer.loading import records
from scorer.loading.files import read_file
from scorer.loading.layouts import wanted_columns
from scorer.loading.report import LoadReport
from scorer.loading.sheet import Sheet
from scorer.loading.tables import sheet_of_table
from scorer.loading.writing import table_of, write

CHECKS = {
    "terms": records.term_rows,
    "students": records.student_rows,
    "enrolments": records.enrolment_rows,
    "outcomes": records.outcome_rows,
    "advisers": records.adviser_rows,
}
ANALYSE_FROM_ROWS = 1_000


def load_file(
    connection: Connection,
    config: Config,
    kind: str,
    path: Path | str,
    replace: bool = False,
    dry_run: bool = False,
) -> LoadReport:
    sheet = read_file(Path(path), wanted_columns(config, kind), config.records.encoding)
    with loading(connection, config, dry_run):
        return load_sheet(connection, config, kind, sheet, replace)


def load_table(
    connection: Connection,
    config: Config,
    kind: str,
    table: pd.DataFrame | pa.Table,
    origin: str,
    replace: bool = False,
) -> LoadReport:
    """Loads a table that is headed as its file would be. `origin` names it in messages."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    sheet = sheet_of_table(table, wanted_columns(config, kind), origin)
    with loading(connection, config):
        return load_sheet(connection, config, kind, sheet, replace)


def read_table(config: Config, kind: str, path: Path | str) -> pd.DataFrame:
    """A file's rows as text, headed as the config names them, with the ids that `load_file` would give."""
    sheet = read_file(Path(path), wanted_columns(config, kind), config.records.encoding)
    sheet.raise_faults()
    if kind == "students" and config.records.students.student_id not in sheet.columns:
        sheet.columns[config.records.students.student_id] = records.numbered_ids(sheet)
    return pa.table({name: cells.dictionary_decode() for name, cells in sheet.columns.items()}).to_pandas()


@contextmanager
def loading(connection: Connection, config: Config, dry_run: bool = False) -> Iterator[None]:
    """Other loads and erasures wait for this transaction, so what it checks stays true. Readers do not."""
    with connection.transaction(force_rollback=dry_run):
        connection.execute("LOCK scorer.students IN SHARE ROW EXCLUSIVE MODE")
        connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")
        check_same_origin(connection, config.demo)
        yield


def load_sheet(connection: Connection, config: Config, kind: str, sheet: Sheet, replace: bool) -> LoadReport:
    if not len(sheet) and not sheet.fault_count and kind != "outcomes":
        raise ScorerError(f"{sheet.origin} has a header and no rows.")
    rows = CHECKS[kind](connection, sheet, config)
    sheet.raise_faults()
    report = write(connection, rows, lambda _share: None)
    if report.written >= ANALYSE_FROM_ROWS:
        connection.execute(sql.SQL("ANALYZE {}").format(table_of(kind)))
    return report
