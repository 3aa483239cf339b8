"""Writes checked rows: by COPY into a staging table, and from there only what differs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from psycopg import sql

from scorer.database.bulk import copy_in
from scorer.database.connection import Connection
from scorer.loading.attributes import Packer
from scorer.loading.report import LoadReport
from scorer.loading.sheet import Cells

STAGED = sql.Identifier("pg_temp", "staged")
BLOCK_ROWS = 100_000
DATED_TABLES = ("students", "outcomes")


@dataclass(frozen=True)
class Rows:
    table: str
    keys: dict[str, Cells]
    columns: dict[str, pa.Array]
    # Which rows of the arrays to write.
    chosen: np.ndarray
    attributes: dict[str, pa.Array] | None = None
    # The attributes that keep their stored values.
    kept: tuple[str, ...] = ()
    repeated: int = 0
    erased: int = 0

    def without(self, erased: np.ndarray) -> "Rows":
        """Leaves out the rows of erased students, and counts what was left out."""
        chosen = self.chosen[~erased[self.chosen]]
        skipped = int(erased.sum())
        return replace(self, chosen=chosen, erased=skipped, repeated=len(erased) - skipped - len(chosen))


def listed(template: str, names: list[str], separator: str = ", ") -> sql.Composed:
    return sql.SQL(separator).join(sql.SQL(template).format(sql.Identifier(name)) for name in names)


def stage(connection: Connection, rows: Rows, progress: Callable[[float], None]) -> None:
    names = [*rows.keys, *rows.columns, *([] if rows.attributes is None else ["attributes"])]
    create_stage(
        connection, sql.SQL("SELECT {} FROM {} LIMIT 0").format(listed("{}", names), table_of(rows.table))
    )
    packer = None if rows.attributes is None else Packer(rows.attributes)
    for start in range(0, len(rows.chosen), BLOCK_ROWS):
        chosen = pa.array(rows.chosen[start : start + BLOCK_ROWS])
        block = {
            name: column.take(chosen).cast(pa.string()) for name, column in (rows.keys | rows.columns).items()
        }
        copy_in(connection, STAGED, pa.table(block | ({"attributes": packer.pack(chosen)} if packer else {})))
        progress(start / len(rows.chosen))
    connection.execute(sql.SQL("ANALYZE {} ({})").format(STAGED, listed("{}", list(rows.keys))))


def create_stage(connection: Connection, query: sql.Composed) -> None:
    connection.execute(sql.SQL("DROP TABLE IF EXISTS {}").format(STAGED))
    connection.execute(sql.SQL("CREATE TEMPORARY TABLE staged ON COMMIT DROP AS {}").format(query))


def table_of(name: str) -> sql.Identifier:
    return sql.Identifier("scorer", name)


def merge(
    connection: Connection, table: str, keys: list[str], columns: list[str], kept: tuple[str, ...]
) -> tuple[int, int]:
    """Adds the staged rows that are new, and changes those that differ. Returns the two counts."""
    values: dict[str, sql.Composable] = {name: sql.Identifier("staged", name) for name in columns}
    if kept:
        values["attributes"] = sql.SQL(
            "coalesce((SELECT jsonb_object_agg(key, value) FROM jsonb_each(stored.attributes) "
            "WHERE key = ANY({})), '{{}}') || staged.attributes"
        ).format(list(kept))
    parts = {
        "table": table_of(table),
        "staged": STAGED,
        "names": listed("{}", keys + columns),
        "same_key": listed("stored.{0} = staged.{0}", keys, " AND "),
        "columns": listed("{}", columns),
        "old": listed("stored.{}", columns),
        "new": sql.SQL(", ").join(values.values()),
        "dated": sql.SQL(", loaded_at = now()" if table in DATED_TABLES else ""),
    }
    update = sql.SQL(
        """
        UPDATE {table} AS stored SET ({columns}) = ROW({new}){dated}
        FROM {staged} WHERE {same_key} AND ROW({old}) IS DISTINCT FROM ROW({new})
        """
    )
    insert = sql.SQL(
        """
        INSERT INTO {table} ({names})
        SELECT {names} FROM {staged} WHERE NOT EXISTS (SELECT FROM {table} AS stored WHERE {same_key})
        """
    )
    changed = connection.execute(update.format(**parts)).rowcount if columns else 0
    return connection.execute(insert.format(**parts)).rowcount, changed


def write(connection: Connection, rows: Rows, progress: Callable[[float], None]) -> LoadReport:
    """Leaves the rows staged, for whatever follows from them."""
    stage(connection, rows, progress)
    columns = [*rows.columns, *([] if rows.attributes is None else ["attributes"])]
    added, changed = merge(connection, rows.table, list(rows.keys), columns, rows.kept)
    unchanged = len(rows.chosen) - added - changed
    return LoadReport(rows.table, added, changed, unchanged, repeated=rows.repeated, erased=rows.erased)
