"""What the guards carry from one published run to the next: a memory of the records, and accepted changes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd
from psycopg.types.json import Json, Jsonb

from scorer.store.connection import Connection
from scorer.store.queries import query

# For each kind of finding and key of one of its parts, the students that it touched when it was accepted.
Accepted = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Memory:
    """The records as a run saw them."""

    # Counts and settings, which tell of no student.
    facts: dict[str, Any]
    # A sample of each part's rows, as numbers by student id. Erasing a student removes theirs.
    rows: dict[str, pd.DataFrame]


def read_memory(connection: Connection) -> Memory | None:
    """None until a run has been published."""
    for (facts,) in connection.execute(query("guards.facts")).fetchall():
        columns, parts = facts.pop("columns"), connection.execute(query("guards.rows"))
        rows = {part: pd.DataFrame(cells or None, ids, columns[part], float) for part, ids, cells in parts}
        return Memory(facts, rows)
    return None


def write_memory(connection: Connection, memory: Memory, stored: Memory | None) -> None:
    """Replaces the one that is `stored`. On most nights, most parts have the same rows as before."""
    before = stored.rows if stored else {}
    same = [
        part
        for part, rows in memory.rows.items()
        if part in before and rows.sort_index().equals(before[part].sort_index())
    ]
    connection.execute(query("guards.forget"), [same])
    columns = {part: list(rows) for part, rows in memory.rows.items()}
    connection.execute(query("guards.keep_facts"), [Json(memory.facts | {"columns": columns})])
    with connection.cursor().copy(query("guards.keep_rows")) as copy:
        for part in memory.rows.keys() - same:
            rows = memory.rows[part]
            for student_id, cells in zip(rows.index, rows.to_numpy().tolist(), strict=True):
                copy.write_row((student_id, part, cells))


def note_digests(
    connection: Connection, run_id: int, digests: Mapping[str, str]
) -> list[tuple[date, dict[str, str]]]:
    """Stores a run's digests of the records. Returns each day and digests of the last year, up to it."""
    connection.execute(query("guards.note_digests"), [Jsonb(digests), run_id])
    return connection.execute(query("guards.digests"), {"run_id": run_id}).fetchall()


def read_accepted(connection: Connection) -> Accepted:
    """The accepted changes that the last published run still had."""
    return {(kind, key): students for kind, key, students in connection.execute(query("guards.accepted"))}


def write_accepted(connection: Connection, accepted: Accepted) -> None:
    """Keeps these and forgets all others, so that a change that has gone is news if it comes back."""
    rows = [
        {"kind": kind, "subject": key, "students": int(students)}
        for (kind, key), students in accepted.items()
    ]
    connection.execute(query("guards.accept"), {"rows": json.dumps(rows)})


def read_shown_stops(connection: Connection) -> list[str]:
    """The subjects of the findings that have stopped a run since the published one."""
    return [subject for (subject,) in connection.execute(query("guards.shown_stops"))]


def stored_columns(connection: Connection) -> list[str]:
    """The names of the columns that a sample of the stored rows have."""
    return [name for (name,) in connection.execute(query("guards.stored_columns"))]
