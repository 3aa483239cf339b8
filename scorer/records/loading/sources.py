"""Refreshes the records from the config's sources, at the start of each run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psycopg
from psycopg import sql

from scorer.config import Config
from scorer.config.records import Source
from scorer.errors import ScorerError
from scorer.progress import log, step
from scorer.records.loading.files import read_file
from scorer.records.loading.headers import Wanted, match_headers
from scorer.records.loading.layouts import KINDS, replaces_by_default, wanted_columns
from scorer.records.loading.load import load_sheet, loading
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import BadRecords, Sheet
from scorer.records.loading.tables import fill_sheet
from scorer.store.connection import Connection, connect

FETCH_ROWS = 10_000
CONNECT_SECONDS = 30
# The server's messages of these classes speak of the query or the session. Others can quote a cell.
QUOTABLE_ERRORS = ("0A", "25", "3F", "42", "53", "55", "57")


def refresh_sources(connection: Connection, config: Config) -> None:
    """Its errors are logged and published, so they quote no cell."""
    if not config.sources:
        return
    try:
        with step("Refreshing from the sources"):
            reports = load_sources(connection, config)
    except BadRecords as error:
        raise ScorerError(
            f"{error.discreet}\nTo see the values, run `scorer load sources --dry-run`."
        ) from None
    for report in reports:
        log.info("%s", report.summary)


def load_sources(connection: Connection, config: Config, dry_run: bool = False) -> list[LoadReport]:
    """Loads every source, or none."""
    sheets = read_sources(connection, config)
    reports = []
    with loading(connection, config, dry_run):
        for kind in KINDS:
            if kind in sheets:
                replace = config.sources[kind].replace
                replace = replaces_by_default(kind) if replace is None else replace
                report = load_sheet(connection, config, kind, sheets.pop(kind), replace, from_source=True)
                reports.append(report)
    return reports


def read_sources(connection: Connection, config: Config) -> dict[str, Sheet]:
    """The queries of each database share one snapshot, so that their rows agree."""
    sheets: dict[str, Sheet] = {}
    with ExitStack() as stack:
        snapshots: dict[str | None, Connection] = {}
        for kind, source in config.sources.items():
            wanted = wanted_columns(config, kind)
            if source.path:
                sheets[kind] = read_file(Path(source.path), wanted, config.records.encoding)
                continue
            variable = source.url_variable
            if variable not in snapshots:
                database = stack.enter_context(other_database(variable, kind)) if variable else connection
                snapshots[variable] = stack.enter_context(read_only(database, config))
            sheets[kind] = read_query(snapshots[variable], source, wanted, f"sources.{kind}")
    return sheets


def other_database(variable: str, kind: str) -> Connection:
    if not os.environ.get(variable):
        raise ScorerError(f"sources.{kind} needs a database URL in the environment variable {variable}.")
    try:
        return connect(os.environ[variable], connect_timeout=CONNECT_SECONDS)
    except ScorerError as error:
        raise ScorerError(f"sources.{kind} ({variable}): {error}") from error.__context__


@contextmanager
def read_only(connection: Connection, config: Config) -> Iterator[Connection]:
    """It is rolled back, which also undoes any setting that a query changes."""
    with connection.transaction(force_rollback=True):
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.execute("SELECT set_config('TimeZone', %s, true)", [config.worker.time_zone])
        yield connection


def read_query(connection: Connection, source: Source, wanted: Wanted, origin: str) -> Sheet:
    """Fetches only the wanted columns. A cursor takes a single SELECT, so a query cannot end the snapshot."""
    query = sql.SQL((source.query or "").rstrip("; \t\r\n") + "\n")
    try:
        connection.execute("SELECT set_config('statement_timeout', %s, true)", [f"{source.timeout_seconds}s"])
        with connection.cursor("headers") as cursor:
            headers = [column.name for column in cursor.execute(query).description or ()]
        positions, ignored = match_headers(headers, wanted, origin)
        # By position, since a query may give two columns one name.
        aliases = [sql.Identifier(f"column_{place}") for place in range(len(headers))]
        texts = [sql.SQL("{}::text").format(aliases[place]) for place in positions.values()]
        chosen = sql.SQL("SELECT {} FROM ({}) AS source ({})").format(
            sql.SQL(", ").join(texts), query, sql.SQL(", ").join(aliases)
        )
        sheet = Sheet(origin, {}, np.empty(0, np.int64), "row", ignored, decimal=".")
        with connection.cursor("source") as cursor:
            cursor.itersize = FETCH_ROWS
            places = {name: place for place, name in enumerate(positions)}
            fill_sheet(sheet, places, enumerate(cursor.execute(chosen), 1))
    except psycopg.Error as error:
        quotable = (error.sqlstate or "").startswith(QUOTABLE_ERRORS)
        cause = (
            error.diag.message_primary if quotable else f"{type(error).__name__}. Run it in psql to see more"
        )
        lost = error if isinstance(error, psycopg.OperationalError) and connection.broken else None
        raise ScorerError(f"The query of {origin} failed: {cause}.") from lost
    return sheet
