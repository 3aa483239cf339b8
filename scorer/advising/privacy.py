"""Exports and erases all that is held on one student."""

import json
import re
from dataclasses import dataclass
from typing import Any

from psycopg import sql

from scorer.advising.queries import no_such_student, snapshot
from scorer.store.connection import Connection
from scorer.store.erasures import erased_among, remember
from scorer.store.lock import lock_records, run_lock
from scorer.store.queries import query
from scorer.store.student_tables import delete_students, student_tables

REDACTION = "[erased]"
# In free text, a shorter id or name is more likely a year, a mark or a common word.
SHORTEST_MENTION = 5


@dataclass(frozen=True)
class Student:
    """A stored student, and the ids that were merged into theirs."""

    student_id: str
    name: str | None
    old_ids: list[str]


@dataclass(frozen=True)
class Erasure:
    """What an erasure did besides deleting the student's rows."""

    mentions_removed: int
    models_deleted: int


def find_student(connection: Connection, student_id: str) -> Student | None:
    """The student who has this id, or had it before a merge."""
    found = connection.execute(query("identities.student"), {"id": student_id}).fetchone()
    return Student(*found) if found else None


def held_on(connection: Connection, student_id: str) -> dict[str, list[Any]]:
    """The student's rows by table, with the models that give their arrays meaning."""
    held = {}
    with snapshot(connection):
        if not (student := find_student(connection, student_id)):
            raise no_such_student(student_id)
        for table in student_tables(connection):
            rows = sql.SQL("SELECT to_json(held) FROM {} AS held WHERE {} ORDER BY held")
            found = connection.execute(
                rows.format(table.identifier, table.of_students), {"ids": [student.student_id]}
            )
            held[table.name] = [row for (row,) in found]
        for name in ("models", "runs"):
            found = connection.execute(query(f"identities.{name}_of_student"), [student.student_id])
            held[name] = [row for (row,) in found]
        if demo := connection.execute("SELECT name FROM scorer.demo").fetchone():
            held["demo"] = list(demo)
    return held


def erase(connection: Connection, student_id: str) -> Erasure | None:
    """Erases a student under every id that they have had. None if they were erased before."""
    with run_lock(connection):
        # A load takes the same lock before it asks who is erased.
        lock_records(connection)
        if not (student := find_student(connection, student_id)):
            if erased_among(connection, [student_id]):
                return None
            raise no_such_student(student_id)
        delete_students(connection, [student.student_id])
        ids = [student.student_id, *student.old_ids]
        remember(connection, ids)
        mentions = mentions_of(ids, student.name or "")
        return Erasure(redact(connection, mentions), forget_in_models(connection, mentions))


def mentions_of(ids: list[str], name: str) -> list[str]:
    """The texts that would give the student away, from the longest."""
    surname, comma, given = name.partition(",")
    forms = {*ids, name, f"{given.strip()} {surname}" if comma else name}
    return sorted((form for form in forms if len(form.strip()) >= SHORTEST_MENTION), key=len, reverse=True)


def redact(connection: Connection, mentions: list[str]) -> int:
    """Takes the student out of what staff wrote about others. Returns how many texts were changed."""
    if not mentions:
        return 0
    # Case counts in a plain word, or a student called Grace would take every grace period with her.
    forms = "|".join(
        re.escape(form) if form.isalpha() else "(?i:" + r"\s+".join(map(re.escape, form.split())) + ")"
        for form in mentions
    )
    pattern = re.compile(rf"(?<!\w)(?:{forms})(?!\w)")
    changed = 0
    for table, column in connection.execute(query("identities.staff_texts")).fetchall():
        names = {"table": sql.Identifier("scorer", table), "text": sql.Identifier(column)}
        read = sql.SQL("SELECT DISTINCT {text} FROM {table}").format(**names)
        write = sql.SQL("UPDATE {table} SET {text} = left(%s, 4000) WHERE {text} = %s").format(**names)
        for text in [text for (text,) in connection.execute(read) if pattern.search(text)]:
            changed += connection.execute(write, [pattern.sub(REDACTION, text), text]).rowcount
    return changed


def forget_in_models(connection: Connection, mentions: list[str]) -> int:
    """Any model may have trained on the student: nothing records who was in its examples.

    One that holds rows is deleted, and so is one that has the id or name as a category.
    """
    connection.execute("UPDATE scorer.model_versions SET trained_on_erased = true")
    spellings = [text.encode() for form in mentions for text in (form, json.dumps(form)[1:-1])]
    return connection.execute(query("identities.delete_models"), [spellings]).rowcount
