"""Writes checked rows: by COPY into a staging table, and from there only what differs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import numpy as np
import psycopg
import pyarrow as pa
from psycopg import sql

from scorer.records.loading.attributes import Packer
from scorer.records.loading.report import LoadReport
from scorer.records.loading.sheet import Cells
from scorer.store.bulk import copy_in
from scorer.store.connection import Connection
from scorer.store.queries import query

STAGED = sql.Identifier("pg_temp", "staged")
BLOCK_ROWS = 50_000
ANALYSE_FROM_ROWS = 1_000
BULK_ROWS = 100_000
DATED_TABLES = ("students", "outcomes")


@dataclass(frozen=True)
class Rows:
    """Checked rows, ready to be written to a table."""

    table: str
    keys: dict[str, Cells]
    columns: dict[str, pa.Array]
    # Which rows of the arrays to write.
    chosen: np.ndarray
    attributes: dict[str, pa.Array] | None = None
    # The attributes that keep their stored values.
    kept: tuple[str, ...] = ()
    # Columns that tell one person from another, which are compared and never stored.
    identifiers: dict[str, pa.Array] = field(default_factory=dict)
    repeated: int = 0
    erased: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    undated_scores: int = 0

    @property
    def value_names(self) -> list[str]:
        return [*self.columns, *([] if self.attributes is None else ["attributes"])]

    def without(self, erased: np.ndarray) -> "Rows":
        """Leaves out the rows of erased students, and counts what was left out."""
        chosen = self.chosen[~erased[self.chosen]]
        skipped = int(erased.sum())
        return replace(self, chosen=chosen, erased=skipped, repeated=len(erased) - skipped - len(chosen))


def listed(template: str, names: list[str], separator: str = ", ") -> sql.Composed:
    return sql.SQL(separator).join(sql.SQL(template).format(sql.Identifier(name)) for name in names)


def stage(connection: Connection, rows: Rows, progress: Callable[[float], None]) -> None:
    """Copies the rows into the staging table."""
    shape = sql.SQL("SELECT {} FROM {} LIMIT 0")
    create_stage(
        connection, shape.format(listed("{}", [*rows.keys, *rows.value_names]), table_of(rows.table))
    )
    copy_rows(connection, STAGED, rows, progress)
    connection.execute(sql.SQL("ANALYZE {} ({})").format(STAGED, listed("{}", list(rows.keys))))


def copy_rows(
    connection: Connection, table: sql.Identifier, rows: Rows, progress: Callable[[float], None]
) -> None:
    packer = None if rows.attributes is None else Packer(rows.attributes)

    def block(start: int) -> pa.Table:
        chosen = pa.array(rows.chosen[start : start + BLOCK_ROWS])
        texts = {
            name: cells.take(chosen).cast(pa.string()) for name, cells in (rows.keys | rows.columns).items()
        }
        return pa.table(texts | ({"attributes": packer.pack(chosen)} if packer else {}))

    # The next block is packed while the server takes in this one.
    with ThreadPoolExecutor(1) as packing:
        coming = packing.submit(block, 0)
        for start in range(0, len(rows.chosen), BLOCK_ROWS):
            ready, coming = coming.result(), packing.submit(block, start + BLOCK_ROWS)
            copy_in(connection, table, ready)
            progress(start / len(rows.chosen))


def create_stage(connection: Connection, select: sql.Composable) -> int:
    """Fills the staging table from a query, and returns its size."""
    connection.execute(sql.SQL("DROP TABLE IF EXISTS {}").format(STAGED))
    create = sql.SQL("CREATE TEMPORARY TABLE staged ON COMMIT DROP AS {}")
    return connection.execute(create.format(select)).rowcount


def table_of(name: str) -> sql.Identifier:
    return sql.Identifier("scorer", name)


def merge(
    connection: Connection, table: str, keys: list[str], columns: list[str], kept: tuple[str, ...]
) -> tuple[int, int]:
    """Adds the staged rows that are new, and changes those that differ. Returns the two counts."""
    values: dict[str, sql.Composable] = {name: sql.Identifier("staged", name) for name in columns}
    if kept:
        values["attributes"] = query("loading.with_kept_attributes").format(list(kept))
    update = query("loading.update").format(
        table=table_of(table),
        same_key=same_key(keys),
        columns=listed("{}", columns),
        old=listed("stored.{}", columns),
        new=sql.SQL(", ").join(values.values()),
        dated=sql.SQL(", loaded_at = now()" if table in DATED_TABLES else ""),
    )
    changed = connection.execute(update).rowcount if columns else 0
    return add_new(connection, table, STAGED, keys, columns), changed


def same_key(keys: list[str]) -> sql.Composed:
    return listed("stored.{0} = staged.{0}", keys, " AND ")


def add_new(
    connection: Connection, table: str, source: sql.Identifier, keys: list[str], columns: list[str]
) -> int:
    stored, names = table_of(table), listed("{}", keys + columns)
    is_new = sql.SQL("NOT EXISTS (SELECT FROM {} AS stored WHERE {})").format(stored, same_key(keys))
    count = sql.SQL("SELECT count(*), (SELECT count(*) FROM {0}) FROM {0} AS staged WHERE {1}")
    ((added, staged),) = connection.execute(count.format(source, is_new))
    if added:
        # Taking the table for empty, the planner would read it again for each row as it fills.
        chosen = is_new if added < staged else sql.SQL("true")
        insert = sql.SQL("INSERT INTO {0} ({1}) SELECT {1} FROM {2} AS staged WHERE {3}")
        with adding(connection, table, keys, added):
            connection.execute(insert.format(stored, names, source, chosen))
    return added


def are_all_new(connection: Connection, rows: Rows) -> bool:
    """Whether the table has no row of these rows' terms, or where they have no terms, no row at all."""
    if (terms := rows.keys.get("term_code")) is None:
        return not connection.execute(sql.SQL("SELECT FROM {} LIMIT 1").format(table_of(rows.table))).rowcount
    codes = terms.dictionary.take(terms.indices.take(rows.chosen).unique()).to_pylist()
    stored = sql.SQL("SELECT FROM {} WHERE term_code = ANY(%s) LIMIT 1").format(table_of(rows.table))
    return not connection.execute(stored, [codes]).rowcount


def write_new(connection: Connection, rows: Rows, progress: Callable[[float], None]) -> LoadReport:
    """For rows that are all new, which need no staging."""
    with adding(connection, rows.table, list(rows.keys), len(rows.chosen)):
        copy_rows(connection, table_of(rows.table), rows, progress)
    return LoadReport(rows.table, len(rows.chosen))


@contextmanager
def adding(connection: Connection, table: str, keys: list[str], count: int) -> Iterator[None]:
    with keys_checked_at_once(connection, table, count):
        yield
    if count >= ANALYSE_FROM_ROWS:
        connection.execute(sql.SQL("ANALYZE {} ({})").format(table_of(table), listed("{}", keys)))


@contextmanager
def keys_checked_at_once(connection: Connection, table: str, new_rows: int) -> Iterator[None]:
    """Checks a bulk load's foreign keys in one join. Row by row, they take most of its time.

    That makes readers wait for the commit, so it is kept for loads that at least double a table, and is
    passed over if anyone is reading. Others never see the table without its keys.
    """
    dropped = []
    count = sql.SQL("SELECT count(*) FROM {}").format(table_of(table))
    if new_rows >= BULK_ROWS and new_rows >= connection.execute(count).fetchall()[0][0]:
        keys = connection.execute(query("loading.foreign_keys"), [f"scorer.{table}"]).fetchall()
        with suppress(psycopg.errors.LockNotAvailable), connection.transaction():
            for name, _, referenced in keys:
                connection.execute(sql.SQL("LOCK {}, {} NOWAIT").format(table_of(table), sql.SQL(referenced)))
                drop = sql.SQL("ALTER TABLE {} DROP CONSTRAINT {}")
                connection.execute(drop.format(table_of(table), sql.Identifier(name)))
            dropped = keys
    yield
    for name, definition, _ in dropped:
        add = sql.SQL("ALTER TABLE {} ADD CONSTRAINT {} {}")
        connection.execute(add.format(table_of(table), sql.Identifier(name), sql.SQL(definition)))


def write_staged(connection: Connection, rows: Rows, scope: str, replace: bool) -> LoadReport:
    """Writes the staged rows that differ. Other stored rows in the named scope are removed, or counted."""
    report = LoadReport(rows.table)
    if rows.table == "advisers":
        report.removed = connection.execute(query("loading.unassign")).rowcount
    report.added, report.changed = merge(connection, rows.table, list(rows.keys), rows.value_names, rows.kept)
    report.unchanged = len(rows.chosen) - report.written
    if scope == "outcomes_of_source":
        connection.execute(query("loading.claim_outcomes"))
    others = sql.SQL("FROM {} AS stored WHERE {} AND NOT EXISTS (SELECT FROM {} WHERE {})").format(
        table_of(rows.table), query(f"loading.scope_{scope}"), STAGED, same_key(list(rows.keys))
    )
    if replace:
        report.removed += connection.execute(sql.SQL("DELETE {}").format(others)).rowcount
    else:
        ((report.lacking,),) = connection.execute(sql.SQL("SELECT count(*) {}").format(others))
    return report
