"""Exports and erases all that is held on one student."""

import json
import re
from dataclasses import dataclass
from typing import Any

from psycopg import sql

from scorer.advising.queries import no_such_student, snapshot
from scorer.store.connection import Connection
from scorer.store.erasures import erased_among, remember
from scorer.store.lock import run_lock

REDACTION = "[erased]"
# In free text, a shorter id or name is more likely a year, a mark or a common word.
SHORTEST_MENTION = 5
FREE_TEXT = (("outreach", "note"), ("outreach", "struck_because"), ("overrides", "reason"))

# Found in the catalogue, so that a table added later is not forgotten.
STUDENT_TABLES = """
    SELECT relname, bool_or(attname = 'student_id')
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'scorer'::regnamespace AND relkind = 'r'
        AND attname IN ('student_id', 'prediction_id')
    GROUP BY relname ORDER BY relname <> 'students', relname
"""


@dataclass(frozen=True)
class Erasure:
    mentions_removed: int
    models_deleted: int


def held_on(connection: Connection, student_id: str) -> dict[str, list[Any]]:
    """The student's rows by table, with the models that give their arrays meaning."""
    directly = sql.SQL("student_id = %s")
    by_prediction = sql.SQL(
        "prediction_id IN (SELECT prediction_id FROM scorer.predictions WHERE student_id = %s)"
    )
    held = {}
    with snapshot(connection):
        for table, has_id in connection.execute(STUDENT_TABLES).fetchall():
            template = sql.SQL("SELECT to_json(held) FROM scorer.{} AS held WHERE {} ORDER BY held")
            query = template.format(sql.Identifier(table), directly if has_id else by_prediction)
            held[table] = [row for (row,) in connection.execute(query, [student_id])]
        if not held["students"]:
            raise no_such_student(student_id)
        context = {
            "models": "SELECT model_version, family, checkpoint, classes, branches, baseline "
            "FROM scorer.model_versions WHERE model_version IN "
            "(SELECT model_version FROM scorer.predictions WHERE student_id = %s)",
            "runs": "SELECT run_id, as_of FROM scorer.runs WHERE run_id IN "
            "(SELECT unnest(ARRAY[first_run, last_run]) FROM scorer.predictions WHERE student_id = %s)",
        }
        for name, inner in context.items():
            outer = f"SELECT to_json(held) FROM ({inner} ORDER BY 1) AS held"
            held[name] = [row for (row,) in connection.execute(outer, [student_id])]
        if demo := connection.execute("SELECT name FROM scorer.demo").fetchone():
            held["demo"] = list(demo)
    return held


def erase(connection: Connection, student_id: str) -> Erasure | None:
    """None if the student was erased before."""
    with run_lock(connection):
        # A load takes the same lock before it asks who is erased.
        connection.execute("LOCK scorer.students IN SHARE ROW EXCLUSIVE MODE")
        delete = "DELETE FROM scorer.students WHERE student_id = %s RETURNING name"
        if not (deleted := connection.execute(delete, [student_id]).fetchone()):
            if erased_among(connection, [student_id]):
                return None
            raise no_such_student(student_id)
        remember(connection, student_id)
        mentions = mentions_of(student_id, deleted[0] or "")
        return Erasure(redact(connection, mentions), forget_in_models(connection, mentions))


def mentions_of(student_id: str, name: str) -> list[str]:
    surname, comma, given = name.partition(",")
    forms = {student_id, name, f"{given.strip()} {surname}" if comma else name}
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
    for table, column in FREE_TEXT:
        names = {"table": sql.Identifier("scorer", table), "text": sql.Identifier(column)}
        read = sql.SQL("SELECT DISTINCT {text} FROM {table} WHERE {text} IS NOT NULL").format(**names)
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
    return connection.execute(
        """
        UPDATE scorer.model_versions SET artifact = NULL
        WHERE artifact IS NOT NULL AND (
            holds_rows
            OR EXISTS (SELECT FROM unnest(%s::bytea[]) AS form WHERE position(form IN artifact) > 0)
        )
        """,
        [spellings],
    ).rowcount
