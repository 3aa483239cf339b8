"""Reads all the records from one snapshot of the database."""

import pyarrow as pa
from psycopg import sql

from scorer.config import Config
from scorer.database.bulk import copy_out
from scorer.database.connection import Connection
from scorer.errors import ScorerError
from scorer.examples.records import Records

CATEGORY = pa.dictionary(pa.int32(), pa.string())
VALUE_TYPES = {"number": pa.float32(), "category": CATEGORY, "text": pa.string()}
ID = {"student_id": pa.string()}
TERM = {"term_code": pa.string()}


def read_records(connection: Connection, config: Config) -> Records:
    """The connection must not be in a transaction."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL datestyle = ISO")
        # Unpacking the attributes is most of the work, and the planner would not share it among workers.
        connection.execute("SET LOCAL parallel_tuple_cost = 0; SET LOCAL jit = off")
        dates = {"starts_on": pa.date32(), "results_on": pa.date32()}
        terms, _ = _read(connection, config, "terms", TERM | dates | {"required": pa.bool_()})
        students = _read(connection, config, "students", ID | {"outcome": CATEGORY})
        enrolments = _read(connection, config, "enrolments", ID | TERM)
        outcomes, _ = _read(
            connection, config, "outcomes", ID | TERM | {"kind": pa.string(), "known_on": pa.date32()}
        )
    return Records.assemble(terms, *students, *enrolments, outcomes)


def _read(
    connection: Connection, config: Config, table: str, keys: dict[str, pa.DataType]
) -> tuple[pa.Table, dict[str, pa.ChunkedArray]]:
    """A table's own columns, and the config's columns from its `attributes`."""
    columns = config.columns_of(table)
    fields = [*map(sql.Identifier, keys), *(sql.SQL("unpacked ->> {}").format(name) for name in columns)]
    query = sql.SQL("SELECT {} FROM {}").format(sql.SQL(", ").join(fields), sql.Identifier("scorer", table))
    if columns:
        # Postgres compresses a wide row, and would otherwise decompress it again for each column.
        query += sql.SQL(", jsonb_concat(attributes, '{}') AS unpacked")
    # Numbered, since an institution's column may share a name with one of ours.
    types = {str(number): VALUE_TYPES[column.kind] for number, column in enumerate(columns.values())}
    try:
        rows = copy_out(connection, query, keys | types)
    except pa.ArrowInvalid as error:
        # Arrow's message quotes the value, which must stay out of the log.
        at_fault = [
            name for place, name in enumerate(columns, len(keys)) if f"column #{place}:" in str(error)
        ]
        if not at_fault:
            raise
        raise ScorerError(
            f"The config makes {at_fault[0]!r} a number, but it was loaded as text. "
            f"Change its kind back, or load the {table} again."
        ) from None
    return rows.select(list(keys)), {name: rows[number] for name, number in zip(columns, types, strict=True)}
