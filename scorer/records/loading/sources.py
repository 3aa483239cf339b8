"""Refreshes the records from the config's sources, at the start of each run."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.progress import log, step
from scorer.records.loading.files import read_batches, read_file
from scorer.records.loading.layouts import KINDS, replaces_by_default, wanted_columns
from scorer.records.loading.load import Options, load_sheet, loading
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import BadRecords, Sheet
from scorer.store.connection import Connection


def refresh_sources(connection: Connection, config: Config, reader: Connection | None = None) -> None:
    """Its errors are logged and published, so they quote no cell."""
    if not config.sources:
        return
    try:
        with step("Refreshing from the sources"):
            reports = load_sources(connection, config, reader=reader)
    except BadRecords as error:
        raise ScorerError(
            f"{error.discreet}\nTo see the values, run `scorer load sources --dry-run`."
        ) from None
    for report in reports:
        log.info("%s", report.summary)


def load_sources(
    connection: Connection,
    config: Config,
    dry_run: bool = False,
    carry_ids: bool = False,
    new_students: bool = False,
    reader: Connection | None = None,
) -> list[LoadReport]:
    """Loads every source, or none. `carry_ids` and `new_students` are those of `Options`.

    Where `connection` is in a transaction, the sources' queries need another as their `reader`.
    """
    sheets = read_sources(reader or connection, config)
    reports = []
    with loading(connection, config, dry_run):
        for kind in KINDS:
            if kind in sheets:
                replace = config.sources[kind].replace
                replace = replaces_by_default(kind) if replace is None else replace
                how = Options(replace, from_source=True, carry_ids=carry_ids, new_students=new_students)
                reports.append(load_sheet(connection, config, kind, sheets.pop(kind), how))
    return reports


def read_sources(connection: Connection, config: Config) -> dict[str, Sheet | Iterable[Sheet]]:
    """Each source's sheet, or a log's batches. The queries of each database share one snapshot."""
    # Imported late: a night with no sources needs no SQLAlchemy.
    from scorer.records.loading.databases import Database, open_postgres, open_source

    sheets: dict[str, Sheet | Iterable[Sheet]] = {}
    zone = config.worker.time_zone
    with ExitStack() as stack:
        databases: dict[str | None, Database] = {}
        for kind, source in config.sources.items():
            wanted, origin, variable = wanted_columns(config, kind), f"sources.{kind}", source.url_variable
            if source.path:
                read = read_batches if wanted.large else read_file
                sheets[kind] = read(Path(source.path), wanted, config.records.encoding)
                continue
            if variable and not os.environ.get(variable):
                raise ScorerError(f"{origin} needs a database URL in the environment variable {variable}.")
            if variable not in databases:
                databases[variable] = stack.enter_context(
                    open_source(os.environ[variable], zone, f"{origin} ({variable})")
                    if variable
                    else open_postgres(connection, zone)
                )
            batches = list(databases[variable].read(source, wanted, origin))
            sheets[kind] = batches if wanted.large else batches[0]
    return sheets
