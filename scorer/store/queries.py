"""The named SQL in sql/queries. `query("scores.held")` is the block `-- name: held` of scores.sql."""

import re
from functools import cache

from psycopg import sql

from scorer.resources import resource_folder

HEADING = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)


@cache
def query(name: str) -> sql.SQL:
    """Run it with `%(name)s` parameters, after `.format()` where it has `{name}` places for identifiers."""
    file, _, block = name.partition(".")
    _, *parts = HEADING.split((resource_folder("sql") / "queries" / f"{file}.sql").read_text("utf-8"))
    text = dict(zip(parts[::2], parts[1::2], strict=True))[block]
    # Without its semicolon, a query can stand inside COPY.
    return sql.SQL(text.strip().removesuffix(";") + "\n")
