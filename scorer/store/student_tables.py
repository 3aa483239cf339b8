"""Deletes and moves a student's rows in every table that has any.

The tables are found in the catalogue, so that one added later is not forgotten.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from psycopg import sql

from scorer.store.bulk import copy_in
from scorer.store.connection import Connection
from scorer.store.queries import query

# Where both ids have a row of these, the one that stays takes the other's values in place of its blanks.
FILLED_IN = ("students", "enrolments", "coursework", "outcomes")


@dataclass(frozen=True)
class StudentTable:
    """A table with a `student_id`, or with a `prediction_id` that leads to one."""

    name: str
    columns: list[str]
    nullable: list[str]

    @property
    def identifier(self) -> sql.Identifier:
        """Its name, for a query."""
        return sql.Identifier("scorer", self.name)

    @property
    def of_students(self) -> sql.SQL:
        """The condition that a row is about one of the students in the parameter `ids`."""
        return query("identities.by_id" if "student_id" in self.columns else "identities.by_prediction")


def student_tables(connection: Connection) -> list[StudentTable]:
    """`students` comes first, and those with no `student_id` last."""
    return [StudentTable(*row) for row in connection.execute(query("identities.tables"))]


def delete_students(connection: Connection, ids: Sequence[str]) -> None:
    """Deletes every row about these students. The caller holds the run's lock."""
    for table in reversed(student_tables(connection)):
        delete = sql.SQL("DELETE FROM {} WHERE {}").format(table.identifier, table.of_students)
        connection.execute(delete, {"ids": list(ids)})


def move_students(connection: Connection, old_ids: Sequence[str], new_ids: Sequence[str]) -> None:
    """Gives each old id's rows to the new id beside it, which need not be stored yet, and deletes the old.

    No id may be given twice. Where both have a row with the same key, the new id's stays.
    """
    connection.execute(query("identities.create_moves"))
    copy_in(connection, sql.Identifier("pg_temp", "moves"), pa.table({"from_id": old_ids, "to_id": new_ids}))
    connection.execute("ANALYZE pg_temp.moves")
    students, *others = (table for table in student_tables(connection) if "student_id" in table.columns)
    for table in (students, *others):
        if table.name in FILLED_IN:
            fill_blanks(connection, table)
    values = sql.SQL(", ").join(sql.Identifier(name) for name in students.columns if name != "student_id")
    connection.execute(query("identities.add_new_ids").format(columns=values))
    with keys_may_change(connection):
        for name in ("add_up_activity", "join_listings", "trim_predictions"):
            connection.execute(query(f"identities.{name}"))
        # In one statement, since a foreign key between two of the tables holds only when both have moved.
        steps = (
            sql.SQL("{} AS ({})").format(sql.Identifier(f"moved_{table.name}"), moving(connection, table))
            for table in others
        )
        connection.execute(sql.SQL("WITH {} SELECT").format(sql.SQL(", ").join(steps)))
    delete_students(connection, old_ids)
    connection.execute(query("identities.note_moves"))
    connection.execute(query("identities.note_contacts"))
    connection.execute(query("runs.note_publication"))


def same_key(connection: Connection, table: StudentTable) -> sql.Composable:
    """The condition that the rows `kept` and `moved` would break a unique index if they had one id."""
    clashes: list[sql.Composable] = [sql.SQL("false")]
    for columns, nulls_clash, predicate in connection.execute(query("identities.keys"), [table.name]):
        equal = sql.SQL("kept.{0} IS NOT DISTINCT FROM moved.{0}" if nulls_clash else "kept.{0} = moved.{0}")
        parts: list[sql.Composable] = [sql.SQL("true")]
        parts += [equal.format(sql.Identifier(name)) for name in columns if name != "student_id"]
        if predicate:
            holds = sql.SQL("(SELECT {} FROM (SELECT {}.*) AS row)")
            parts += [holds.format(sql.SQL(predicate), sql.Identifier(row)) for row in ("kept", "moved")]
        clashes.append(sql.SQL(" AND ").join(parts))
    return sql.SQL(" OR ").join(clashes)


def moving(connection: Connection, table: StudentTable) -> sql.Composed:
    return query("identities.move").format(table=table.identifier, same_key=same_key(connection, table))


def fill_blanks(connection: Connection, table: StudentTable) -> None:
    changes = [
        sql.SQL("{0} = coalesce(kept.{0}, moved.{0})").format(sql.Identifier(name)) for name in table.nullable
    ]
    if "attributes" in table.columns:
        changes.append(sql.SQL("attributes = moved.attributes || kept.attributes").format())
    parts = {"changes": sql.SQL(", ").join(changes), "same_key": same_key(connection, table)}
    connection.execute(query("identities.fill_blanks").format(table=table.identifier, **parts))


@contextmanager
def keys_may_change(connection: Connection) -> Iterator[None]:
    """Lifts the triggers that refuse a change of `student_id`. No other transaction sees them lifted."""
    triggers = connection.execute(query("identities.update_triggers")).fetchall()

    def switch(action: sql.SQL) -> None:
        for table, trigger in triggers:
            alter = sql.SQL("ALTER TABLE {} {} TRIGGER {}")
            connection.execute(alter.format(sql.Identifier("scorer", table), action, sql.Identifier(trigger)))

    switch(sql.SQL("DISABLE"))
    yield
    switch(sql.SQL("ENABLE"))
