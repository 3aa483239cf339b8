"""What is already in the database, for checking new rows against."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from psycopg import sql

from scorer.store.connection import Connection


def stored_ids(connection: Connection) -> list[str]:
    return connection.execute("SELECT array(SELECT student_id FROM scorer.students)").fetchall()[0][0]


def stored_terms(connection: Connection) -> dict[str, tuple[date, bool]]:
    """When each term starts, and whether it is required."""
    rows = connection.execute("SELECT term_code, starts_on, required FROM scorer.terms")
    return {code: (starts_on, required) for code, starts_on, required in rows}


def stored_spellings(connection: Connection, record: str, names: Sequence[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    if names:
        query = sql.SQL(
            "SELECT DISTINCT header, attributes ->> header FROM {}, unnest(%s::text[]) AS header"
        ).format(sql.Identifier("scorer", record))
        for name, value in connection.execute(query, [list(names)]):
            if value is not None:
                spellings[name].append(value)
    return {name: sorted(spellings[name]) for name in names}
