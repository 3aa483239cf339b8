"""Runs a source's query, read-only, on Postgres or on any other database that SQLAlchemy can reach."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import psycopg
import pyarrow as pa
import sqlalchemy
from psycopg import sql

from scorer.config.records import Source
from scorer.errors import ScorerError
from scorer.records.loading.headers import Wanted
from scorer.records.loading.sheet import MAX_CELL_CHARACTERS, Sheet
from scorer.records.loading.tables import SheetBuilder
from scorer.store.connection import Connection, connect

FETCH_ROWS = 20_000
CONNECT_SECONDS = 30
# Postgres's messages of these classes speak of the query or the session. Others can quote a cell.
QUOTABLE_ERRORS = ("0A", "25", "3F", "42", "53", "55", "57")
POSTGRES_FRACTIONS = {psycopg.postgres.types[name].oid for name in ("numeric", "float4", "float8")}
# For each kind of database: the package's extra, and the driver that it installs.
DRIVERS = {
    "mysql": ("mysql", "pymysql"),
    "mariadb": ("mysql", "pymysql"),
    "oracle": ("oracle", "oracledb"),
    "mssql": ("sqlserver", "pymssql"),
}
OPENS_AS_SELECT = re.compile(r"(\s|--[^\n]*\n|/\*.*?\*/|\()*+(select|with)\b", re.IGNORECASE | re.DOTALL)
QUOTED = re.compile(r"""(?<!\w)(['"`])(.*?)(?:\1(?!\w)|$)""", re.DOTALL)


class Database(ABC):
    """One read-only transaction, which all the sources of a database share so that their rows agree."""

    @abstractmethod
    def read(self, source: Source, wanted: Wanted, origin: str) -> Iterator[Sheet]:
        """The query's rows as one sheet or, if `wanted` is large, as several. No error quotes a cell."""


@contextmanager
def open_source(url: str, zone: str, origin: str) -> Iterator[Database]:
    """Connects to another database. No error holds the URL's password."""
    if re.match(r"postgres(ql)?(\+\w+)?://|\s*\w+\s*=", url):
        try:
            connection = connect(url, connect_timeout=CONNECT_SECONDS)
        except ScorerError as error:
            raise ScorerError(f"{origin}: {error}") from error.__context__
        with connection, open_postgres(connection, zone) as database:
            yield database
    else:
        other = OtherDatabase(url, zone, origin)
        try:
            yield other
        finally:
            other.close()


@contextmanager
def open_postgres(connection: Connection, zone: str) -> Iterator[Database]:
    """The transaction is rolled back, which also undoes any setting that a query changes."""
    with connection.transaction(force_rollback=True):
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1")
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.execute("SELECT set_config('TimeZone', %s, true)", [zone])
        yield Postgres(connection)


def statement(source: Source) -> str:
    return (source.query or "").rstrip("; \t\r\n") + "\n"


def gather(builder: SheetBuilder, fetched: Iterable[dict[str, Sequence[str | None]]]) -> Iterator[Sheet]:
    """The sheets of the fetched parts, each of which holds some rows of the wanted columns."""
    for columns in fetched:
        texts = {name: pa.array(column, pa.string()) for name, column in columns.items()}
        lines = builder.count + 1 + np.arange(max(map(len, texts.values())))
        builder.add_texts(lines, texts)
        if builder.has_batch:
            yield builder.take()
    yield builder.take()


class Postgres(Database):
    """Fetches only the wanted columns. A cursor takes a single SELECT, so a query cannot end the snapshot."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def read(self, source: Source, wanted: Wanted, origin: str) -> Iterator[Sheet]:
        connection, query = self.connection, sql.SQL(statement(source))
        try:
            connection.execute(
                "SELECT set_config('statement_timeout', %s, true)", [f"{source.timeout_seconds}s"]
            )
            with connection.cursor("headers") as cursor:
                columns = cursor.execute(query).description or []
            builder = SheetBuilder([column.name for column in columns], wanted, origin)
            # By position, since a query may give two columns one name.
            aliases = [sql.Identifier(f"column_{place}") for place in range(len(columns))]
            texts = []
            for name, place in builder.positions.items():
                text = sql.SQL("left({}::text, {})").format(aliases[place], MAX_CELL_CHARACTERS + 1)
                if columns[place].type_code in POSTGRES_FRACTIONS:
                    builder.sheet.typed.add(name)
                    text = sql.SQL(r"regexp_replace({}, '[.]0+$', '')").format(text)
                texts.append(text)
            chosen = sql.SQL("SELECT {} FROM ({}) AS source ({})").format(
                sql.SQL(", ").join(texts), query, sql.SQL(", ").join(aliases)
            )
            with connection.cursor("source") as cursor:
                cursor.execute(chosen)
                parts = (zip(*rows, strict=True) for rows in iter(lambda: cursor.fetchmany(FETCH_ROWS), []))
                yield from gather(
                    builder, (dict(zip(builder.positions, part, strict=True)) for part in parts)
                )
        except psycopg.Error as error:
            quotable = (error.sqlstate or "").startswith(QUOTABLE_ERRORS)
            cause = (
                error.diag.message_primary
                if quotable
                else f"{type(error).__name__}. Run it in psql to see more"
            )
            lost = error if isinstance(error, psycopg.OperationalError) and connection.broken else None
            raise ScorerError(f"The query of {origin} failed: {cause}.") from lost


class OtherDatabase(Database):
    """A database that SQLAlchemy reaches. Nothing is ever committed."""

    def __init__(self, url: str, zone: str, origin: str) -> None:
        self.url = parse_url(url, origin)
        self.backend = self.url.get_backend_name()
        self.session: int | None = None
        waits = {"pymysql": "connect_timeout", "pymssql": "login_timeout"}
        wait = waits.get(self.url.drivername.partition("+")[2])
        try:
            self.engine = sqlalchemy.create_engine(
                self.url,
                poolclass=sqlalchemy.NullPool,
                connect_args={wait: CONNECT_SECONDS} if wait and wait not in self.url.query else {},
            )
            # The query is sent as it is written, so % and : in it need no escaping.
            self.connection = self.engine.connect().execution_options(no_parameters=True)
            self.begin(zone)
        except (ImportError, sqlalchemy.exc.NoSuchModuleError):
            extra, driver = DRIVERS.get(self.backend, ("", ""))
            mend = "Check the start of the URL, and install its driver for SQLAlchemy."
            if self.url.drivername.endswith(f"+{driver}"):
                mend = f"Install it with: pip install 'student-risk-scorer[{extra}]'"
            raise ScorerError(f"{origin}: there is no driver for {self.url.drivername}. {mend}") from None
        # Drivers raise errors of every class for a URL's options.
        except Exception as error:
            raise ScorerError(f"{origin}: cannot connect to the database: {self.cause(error)}.") from None

    def begin(self, zone: str) -> None:
        run = self.connection.exec_driver_sql
        if self.backend in ("mysql", "mariadb"):
            self.session = run("SELECT CONNECTION_ID()").scalar_one()
            setting = sqlalchemy.text("SET time_zone = :zone")
            try:
                self.connection.execute(setting, {"zone": zone}, execution_options={"no_parameters": False})
            except sqlalchemy.exc.DBAPIError:
                # A server knows zones by name only if their tables were loaded.
                offset = datetime.now(ZoneInfo(zone)).isoformat()[-6:]
                self.connection.execute(setting, {"zone": offset}, execution_options={"no_parameters": False})
            run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        elif self.backend == "sqlite":
            run("PRAGMA query_only = ON")
            run("BEGIN")
        elif self.backend == "oracle":
            run("SET TRANSACTION READ ONLY")

    def limit_time(self, seconds: int, deadline: float) -> None:
        driver: Any = self.connection.connection.driver_connection
        if getattr(self.engine.dialect, "is_mariadb", False):
            self.connection.exec_driver_sql(f"SET max_statement_time = {seconds}")
        elif self.backend == "mysql":
            self.connection.exec_driver_sql(f"SET max_execution_time = {1000 * seconds}")
        elif self.backend == "sqlite":
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        elif self.backend == "oracle":
            driver.call_timeout = 1000 * seconds
        elif self.engine.driver == "pymssql":
            driver._conn.query_timeout = seconds
        elif self.engine.driver == "pyodbc":
            driver.timeout = seconds

    def read(self, source: Source, wanted: Wanted, origin: str) -> Iterator[Sheet]:
        query, deadline = statement(source), time.monotonic() + source.timeout_seconds
        # Some databases commit a change to a table's definition even in a read-only transaction.
        if not OPENS_AS_SELECT.match(query):
            raise ScorerError(f"The query of {origin} must be one SELECT.")

        def parts(result: sqlalchemy.CursorResult[Any], builder: SheetBuilder) -> Iterator[dict[str, Any]]:
            for rows in result.partitions(FETCH_ROWS):
                if time.monotonic() > deadline:
                    raise TimeoutError
                columns = list(zip(*rows, strict=True))
                yield {
                    name: as_text(columns[place], name, builder) for name, place in builder.positions.items()
                }

        try:
            self.limit_time(source.timeout_seconds, deadline)
            result = self.connection.exec_driver_sql(query, execution_options={"stream_results": True})
            try:
                builder = SheetBuilder(list(result.keys()), wanted, origin)
                yield from gather(builder, parts(result, builder))
            except (ScorerError, TimeoutError, UnicodeError):
                self.abandon(result)
                raise
        except (sqlalchemy.exc.SQLAlchemyError, TimeoutError, UnicodeError) as error:
            cause = self.cause(error, query)
            if time.monotonic() > deadline:
                cause = f"it ran past its timeout_seconds ({source.timeout_seconds})"
            raise ScorerError(f"The query of {origin} failed: {cause}.") from None

    def abandon(self, result: sqlalchemy.CursorResult[Any]) -> None:
        """MySQL's drivers read a result to its end in order to close it, so the query is ended first."""
        if self.session is not None and result.cursor:
            with suppress(sqlalchemy.exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error):
                with self.engine.connect() as other:
                    other.exec_driver_sql(f"KILL QUERY {self.session}")
                result.cursor.close()

    def cause(self, error: Exception, query: str | None = None) -> str:
        """The driver's words, without the password. Of what they quote, only parts of the query are kept."""
        error = getattr(error, "orig", None) or error
        if isinstance(error, UnicodeError):
            return "a value is not text"
        words = (
            part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in error.args
        )
        message = " ".join(" ".join(words).split())
        options = chain.from_iterable(
            self.url.normalized_query.get(key, ()) for key in ("password", "passwd", "PWD")
        )
        inner = re.findall(r"(?i)(?:pwd|password)=\{?([^;}]+)", str(self.url.query.get("odbc_connect", "")))
        for secret in filter(None, [self.url.password, *options, *inner]):
            message = message.replace(secret, "***")
        if query is not None:
            known = " ".join(query.lower().split())

            def masked(found: re.Match[str]) -> str:
                # A table may be given with its schema.
                name = re.sub(r"^[A-Za-z_]\w*\.(?=[A-Za-z_]\w*$)", "", found[2])
                return found[1] + (name if name.lower().strip() in known else "...") + found[1]

            message = QUOTED.sub(masked, message)
        return message.rstrip(".")

    def close(self) -> None:
        """Drops the connection, which rolls back, and does not wait for rows that were left unread."""
        with suppress(sqlalchemy.exc.SQLAlchemyError):
            self.connection.invalidate()
            self.connection.close()
        self.engine.dispose()


def parse_url(text: str, origin: str) -> sqlalchemy.URL:
    """A URL that names no driver gets the one that the package's extra installs."""
    url = None
    with suppress(sqlalchemy.exc.ArgumentError, ValueError):
        url = sqlalchemy.make_url(text)
    # With an @ in the password, the rest of it would be looked up, and quoted, as the host.
    if url is None or (url.host and (text.partition("?")[0].count("@") > 1 or "@" in (url.database or ""))):
        raise ScorerError(
            f"{origin}: the URL cannot be read. Write it as mysql://user:password@host:3306/database, "
            "with any @, /, % or space in the password percent-encoded."
        )
    # SQLite would make an empty database there.
    if (
        url.get_backend_name() == "sqlite"
        and "uri" not in url.query
        and not Path(url.database or "").is_file()
    ):
        raise ScorerError(f"{origin}: there is no SQLite file at {url.database}.")
    return (
        url.set(drivername=f"{url.drivername}+{DRIVERS[url.drivername][1]}")
        if url.drivername in DRIVERS
        else url
    )


def as_text(values: Sequence[Any], name: str, builder: SheetBuilder) -> Sequence[str | None]:
    """A column of a driver's values, each as a file would hold it."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        return values
    if types & {float, Decimal}:
        builder.sheet.typed.add(name)
    return list(map(str if types == {int} and None not in values else value_text, values))


def value_text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, float | Decimal):
        # It may be an id or a code: Oracle keeps those as NUMBER.
        return str(int(value)) if -1e38 < value < 1e38 and value == int(value) else str(value)
    if isinstance(value, bytes | bytearray):
        # MySQL's BIT(1), or text in a binary column.
        return str(value[0]) if value in (b"\0", b"\1") else value.decode()
    return str(value)
