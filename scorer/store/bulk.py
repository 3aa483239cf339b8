"""Moves whole tables between Postgres and Arrow, by COPY."""

import io
import select
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import pgpq
import pyarrow as pa
import pyarrow.csv as csv
from psycopg import errors, pq, sql

from scorer.store.connection import Connection

BLOCK_BYTES = 16 << 20
BLOCK_ROWS = 20_000


def copy_out(
    connection: Connection,
    query: sql.SQL | sql.Composed,
    types: Mapping[str, pa.DataType],
    parameters: Sequence[Any] | Mapping[str, Any] | None = None,
) -> pa.Table:
    """The query's rows, with `types` naming and typing its columns in order."""
    options = {
        "read_options": csv.ReadOptions(column_names=list(types), block_size=4 * BLOCK_BYTES),
        "parse_options": csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        "convert_options": csv.ConvertOptions(
            column_types=dict(types),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    }
    with connection.cursor().copy(sql.SQL("COPY ({}) TO STDOUT (FORMAT csv)").format(query), parameters):
        blocks = [csv.read_csv(pa.BufferReader(block), **options) for block in _receive(connection) if block]
    return pa.concat_tables([pa.schema(types).empty_table(), *blocks])


def _receive(connection: Connection) -> Iterator[bytearray]:
    """Blocks of whole rows, straight from libpq: psycopg's iterator takes several times as long a row."""
    libpq, block = connection.pgconn, bytearray()
    while True:
        size, row = libpq.get_copy_data(1)
        if size > 0:
            block += row
            if len(block) > BLOCK_BYTES:
                yield block
                block = bytearray()
        elif size == 0:
            select.select([libpq.socket], [], [])
            libpq.consume_input()
        else:
            break
    for result in list(iter(libpq.get_result, None)):
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
    yield block


def copy_in(connection: Connection, table: sql.Identifier, rows: pa.Table) -> None:
    """Appends rows whose column names are the table's. Nulls stay NULL."""
    with connection.cursor().copy(_copy_from(table, rows, "csv")) as copy:
        for batch in rows.to_batches(BLOCK_ROWS):
            block = io.BytesIO()
            csv.write_csv(batch, block, csv.WriteOptions(include_header=False))
            copy.write(block.getbuffer())


def copy_in_binary(connection: Connection, table: sql.Identifier, rows: pa.Table) -> None:
    """As `copy_in`, but quicker and with lists. The rows' types must be exactly the table's."""
    encoder = pgpq.ArrowToPostgresBinaryEncoder(rows.schema)
    with connection.cursor().copy(_copy_from(table, rows, "binary")) as copy:
        copy.write(encoder.write_header())
        for batch in rows.to_batches(BLOCK_ROWS):
            copy.write(encoder.write_batch(batch))
        copy.write(encoder.finish())


def _copy_from(table: sql.Identifier, rows: pa.Table, form: Literal["csv", "binary"]) -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, rows.column_names))
    return sql.SQL("COPY {} ({}) FROM STDIN (FORMAT {})").format(table, columns, sql.SQL(form))


def copy_rows(connection: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Appends rows, which all have the same keys, to a table of schema `scorer`."""
    if rows:
        copy_in(connection, sql.Identifier("scorer", table), pa.Table.from_pylist(rows))
