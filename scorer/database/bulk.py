"""Moves whole tables between Postgres and Arrow, by COPY."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv as csv
from psycopg import sql

from scorer.database.connection import Connection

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
    blocks = [pa.schema(types).empty_table()]
    pending = bytearray()
    statement = sql.SQL("COPY ({}) TO STDOUT (FORMAT csv)").format(query)
    with connection.cursor().copy(statement, parameters) as copy:
        for row in copy:
            pending += row
            if len(pending) > BLOCK_BYTES:
                blocks.append(csv.read_csv(pa.BufferReader(pending), **options))
                pending = bytearray()
    if pending:
        blocks.append(csv.read_csv(pa.BufferReader(pending), **options))
    return pa.concat_tables(blocks)


def copy_in(connection: Connection, table: sql.Identifier, rows: pa.Table) -> None:
    """Appends rows whose column names are the table's. Nulls stay NULL."""
    columns = sql.SQL(", ").join(map(sql.Identifier, rows.column_names))
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(table, columns)
    with connection.cursor().copy(statement) as copy:
        for batch in rows.to_batches(BLOCK_ROWS):
            block = io.BytesIO()
            csv.write_csv(batch, block, csv.WriteOptions(include_header=False))
            copy.write(block.getbuffer())
